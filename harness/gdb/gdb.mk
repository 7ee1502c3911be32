# The script that runs inside GDB.

GDB_SCRIPT := $(BUILD)/share/unwindiff/gdb_backtrace.py

$(GDB_SCRIPT): harness/gdb/gdb_backtrace.py
	$(call quiet,COPY) install -D -m 644 $< $@

all: $(GDB_SCRIPT)
