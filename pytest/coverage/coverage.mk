# The table of the CFI features that the conformance suite's samples used. docs/coverage.md describes it.

WRITE_CFI_COVERAGE = UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m coverage $(BUILD)/results/coverage.md

.PHONY: cfi-coverage
cfi-coverage: all
	@$(WRITE_CFI_COVERAGE)
