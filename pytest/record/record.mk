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

BARE_PLUGIN := $(BUILD)/test-programs/record/bare-plugin.so

$(BARE_PLUGIN): pytest/record/programs/bare_follower.c $(filter-out %/follower.c,$(PLUGIN_SOURCES)) \
		$(PLUGIN_HEADERS) | $(ARCH_LIST)
	$(LINK_PLUGIN)

.PHONY: bench-plugin
BENCHES += bench-plugin
bench-plugin: all $(BARE_PLUGIN)
	@UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m record.bench_plugin $(BARE_PLUGIN) $(ARCH)

# It links the shadow stack alone, which shows that no engine is needed.
SHADOW_SCRIPT := $(BUILD)/test-programs/record/shadow_script

$(call objects,pytest/record/programs/shadow_script.c): OBJECT_FLAGS = $(HARNESS_CPPFLAGS)

$(SHADOW_SCRIPT): $(call objects,pytest/record/programs/shadow_script.c $(wildcard harness/record/shadow/*.c)) \
		$(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,$(HARNESS_LIBS))

test-programs: $(SHADOW_SCRIPT)

COMPARE_TRUTH := $(BUILD)/test-programs/record/compare_truth

$(call objects,pytest/record/programs/compare_truth.c): OBJECT_FLAGS = $(HARNESS_CPPFLAGS)

$(COMPARE_TRUTH): $(call objects,pytest/record/programs/compare_truth.c harness/samples/capture/records.c \
		harness/samples/capture/stream.c $(wildcard harness/system/*.c)) $(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,$(HARNESS_LIBS))

test-programs conformance check-full: $(COMPARE_TRUTH)
