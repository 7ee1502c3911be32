# `make check-programs`, and the part of it that `make check-all` runs. docs/programs.md describes them.

RUN_PROGRAMS = UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m programs --jobs $(JOBS) \
	$(if $(K),--only '$(K)')

.PHONY: check-programs check-few-programs
check-programs: all
	@$(RUN_PROGRAMS)

check-few-programs: all
	@$(RUN_PROGRAMS) --few
