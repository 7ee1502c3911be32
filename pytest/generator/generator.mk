# Generated programs against unwinders. docs/coverage.md describes the settings.

SEEDS ?= 1-100

.PHONY: fuzz-unwinders
fuzz-unwinders: all
	@UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m generator --folder $(BUILD)/generated --jobs $(JOBS) \
		$(UNWINDER:%=--unwinder=%) $(ARCHES:%=--arch=%) $(ENGINE:%=--engine=%) $(SEEDS)
