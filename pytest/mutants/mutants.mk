# Bugs planted in the built-in unwinder, which the suite must catch. docs/coverage.md describes them.

MUTANT_INPUTS = $(call objects,$(filter-out %_sframe.c,$(wildcard unwinders/builtin/*.c unwinders/builtin/programs/adapter*.c))) \
	$(ADAPTER_LIBRARY) $(ARCH_LIBRARY) $(BUILTIN_LIBS)
MUTANT_COMPILER = $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) -O1 -w $(LDFLAGS)

.PHONY: check-mutants check-few-mutants
check-mutants check-few-mutants: export UNWINDIFF_MUTANT_COMPILER = $(MUTANT_COMPILER)
check-mutants check-few-mutants: export UNWINDIFF_MUTANT_INPUTS = $(MUTANT_INPUTS)
check-mutants check-few-mutants: all
	@UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m mutants --jobs $(JOBS) $(if $(findstring few,$@),--every 8) $(MUTANTS)
