# `make bench-record`: the recorder's speed, the size of a capture, and how memory grows with the samples.

BARE_STEPS := $(BUILD)/test-programs/record/bare_steps

$(call objects,pytest/record/programs/bare_steps.c): OBJECT_FLAGS = $(HARNESS_CPPFLAGS)

$(BARE_STEPS): $(call objects,pytest/record/programs/bare_steps.c $(filter-out harness/commands/main.c,$(HARNESS_SOURCES))) \
		$(BUILTIN_LIBRARY) $(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,$(HARNESS_LIBS))

.PHONY: bench-record
BENCHES += bench-record
bench-record: all $(BARE_STEPS)
	@UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m record.bench $(BARE_STEPS)
