# Test programs of the recorder, and `make bench-record`: its speed, the size of a capture, and its memory.

BARE_STEPS := $(BUILD)/test-programs/record/bare_steps

$(call objects,pytest/record/programs/bare_steps.c): OBJECT_FLAGS = $(HARNESS_CPPFLAGS)

$(BARE_STEPS): $(call objects,pytest/record/programs/bare_steps.c $(filter-out harness/commands/main.c,$(HARNESS_SOURCES))) \
		$(BUILTIN_LIBRARY) $(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,$(HARNESS_LIBS))

.PHONY: bench-record
BENCHES += bench-record
bench-record: all $(BARE_STEPS)
	@UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m record.bench $(BARE_STEPS)

# It links the shadow stack alone, which shows that no engine is needed.
SHADOW_SCRIPT := $(BUILD)/test-programs/record/shadow_script

$(call objects,pytest/record/programs/shadow_script.c): OBJECT_FLAGS = $(HARNESS_CPPFLAGS)

$(SHADOW_SCRIPT): $(call objects,pytest/record/programs/shadow_script.c $(wildcard harness/record/shadow/*.c)) \
		$(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,$(HARNESS_LIBS))

test-programs: $(SHADOW_SCRIPT)
