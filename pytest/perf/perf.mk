# Test programs for the perf.data reader, its fuzzers (`make fuzz-perf`) and its benchmark.

PERF_TESTS := $(BUILD)/tests/perf
PERF_READER_SOURCES := $(wildcard harness/samples/perf/*.c harness/samples/maps/*.c harness/system/*.c)
PERF_TEST_PROGRAMS := $(PERF_TESTS)/dump_samples $(PERF_TESTS)/round_trip
PERF_FUZZERS := $(PERF_TESTS)/fuzz_reader $(PERF_TESTS)/fuzz_module
PERF_FUZZ_SOURCES := $(PERF_READER_SOURCES) arch/arch.c $(wildcard arch/*/arch.c) unwinders/snapshot.c \
	unwinders/shortage.c
PERF_FUZZ_FLAGS := -std=gnu11 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_SECONDS ?= 600

$(call objects,$(PERF_TEST_PROGRAMS:$(PERF_TESTS)/%=pytest/perf/%.c)): OBJECT_FLAGS = $(HARNESS_CPPFLAGS)

$(PERF_TEST_PROGRAMS): $(PERF_TESTS)/%: $(call objects,pytest/perf/%.c $(PERF_READER_SOURCES)) \
		$(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,$(HARNESS_LIBS))

$(BUILD)/objects/perf-fuzz/%.o: %.c | $(ARCH_LIST)
	$(call quiet,CLANG,$<) mkdir -p $(@D) && \
	clang $(PROJECT_CPPFLAGS) $(HARNESS_CPPFLAGS) $(PERF_FUZZ_FLAGS) -MMD -MP -c -o $@ $<

$(PERF_FUZZERS): $(PERF_TESTS)/%: $(BUILD)/objects/perf-fuzz/pytest/perf/%.o \
		$(PERF_FUZZ_SOURCES:%.c=$(BUILD)/objects/perf-fuzz/%.o)
	$(call quiet,LD) mkdir -p $(@D) && clang $(PERF_FUZZ_FLAGS) -o $@ $^ $(HARNESS_LIBS)

.PHONY: test-programs fuzz-perf bench-perf
test-programs: $(PERF_TEST_PROGRAMS) $(PERF_FUZZERS)

fuzz-perf: $(PERF_FUZZERS)
	UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m perf.fuzzing $(BUILD)/fuzz/perf $(FUZZ_SECONDS)

BENCHES += bench-perf
bench-perf: all
	UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m perf.bench
