# Holds the groups of the last `make conformance` against the confirmed faults. docs/groups.md has the figures.

.PHONY: check-groups
check-groups: all
	@UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m groups.faults $(RESULTS)
