# The unwindiff command: every C file under harness/, but for QEMU's plugin, and the audit's part of arch/.

HARNESS_PACKAGES := glib-2.0 jansson libdw libelf libzstd liblzma zlib
HARNESS_CPPFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(HARNESS_PACKAGES) 2>/dev/null))
HARNESS_LIBS := $(shell pkg-config --libs $(HARNESS_PACKAGES) 2>/dev/null) -lZydis -liberty -lm
HARNESS_SOURCES := $(filter-out harness/record/plugin/%,$(wildcard harness/*/*.c harness/*/*/*.c arch/*/audit/*.c))
UNWINDIFF := $(BUILD)/bin/unwindiff

$(call objects,$(HARNESS_SOURCES)): OBJECT_FLAGS = $(HARNESS_CPPFLAGS)

$(UNWINDIFF): $(call objects,$(HARNESS_SOURCES)) $(BUILTIN_LIBRARY) $(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,$(HARNESS_LIBS))

all: $(UNWINDIFF)
