# The audit's fuzzer, its planted bugs and its benchmark. docs/audit.md describes them.

AUDIT_FUZZER := $(BUILD)/tests/audit/fuzz_audit
AUDIT_FUZZ_SOURCES := pytest/audit/fuzz_audit.c arch/arch.c unwinders/snapshot.c unwinders/shortage.c unwinders/stack.c \
	$(wildcard arch/*/arch.c arch/*/audit/*.c $(patsubst %,harness/%/*.c,audit tables results system samples/perf samples/maps samples/source))
RUN_AUDIT_MODULE = UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m audit.$(1)

# pytest/perf/perf.mk builds these objects, for its own fuzzers too.
$(AUDIT_FUZZER): $(AUDIT_FUZZ_SOURCES:%.c=$(BUILD)/objects/perf-fuzz/%.o)
	$(call quiet,LD) mkdir -p $(@D) && clang $(PERF_FUZZ_FLAGS) -o $@ $^ $(HARNESS_LIBS)

.PHONY: test-programs fuzz-audit check-audit-mutants bench-audit
test-programs: $(AUDIT_FUZZER)

fuzz-audit: $(AUDIT_FUZZER)
	$(call RUN_AUDIT_MODULE,fuzzing) $(BUILD)/fuzz/audit $(FUZZ_SECONDS)

check-audit-mutants: export UNWINDIFF_MUTANT_COMPILER = $(MUTANT_COMPILER) $(HARNESS_CPPFLAGS)
check-audit-mutants: export UNWINDIFF_MUTANT_INPUTS = $(call objects,$(HARNESS_SOURCES)) $(BUILTIN_LIBRARY) \
	$(ADAPTER_LIBRARY) $(ARCH_LIBRARY) $(HARNESS_LIBS)
check-audit-mutants: all
	@$(call RUN_AUDIT_MODULE,mutants) $(JOBS)

BENCHES += bench-audit
bench-audit: all
	@$(call RUN_AUDIT_MODULE,bench) $(FILES)
