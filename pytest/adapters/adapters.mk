# The built-in unwinder with planted faults, each of which `check` must catch.

FAULTY_ADAPTER := $(BUILD)/test-programs/adapters/faulty

$(FAULTY_ADAPTER): $(call objects,pytest/adapters/faulty.c) $(BUILTIN_LIBRARY) $(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,$(BUILTIN_LIBS))

.PHONY: test-programs
test-programs: $(FAULTY_ADAPTER)

.PHONY: bench-check
BENCHES += bench-check
bench-check: all
	@UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m adapters.bench_check
