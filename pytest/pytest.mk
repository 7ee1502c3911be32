# The test entry points. docs/suite.md describes them and their settings.

SUITE := $(BUILD)/share/unwindiff/suite
SUITE_FILES := conftest.py pytest.ini $(wildcard arch/*/toolchain.conf arch/*/registers.def arch/*/audit/meaning.c pytest/driver/*.py) \
	$(wildcard pytest/conformance/*.py corpus/expectations/*.json corpus/builtin.pins) \
	$(shell find targets -type f ! -path '*/__pycache__/*')

# What decides a capture's content. A change to anything else, such as an unwinder, records nothing again.
RECORDER_SOURCES := $(sort $(shell find harness/record harness/gdb \
	-type f ! -path '*/__pycache__/*') \
	$(wildcard harness/commands/record.* harness/samples/capture/* harness/samples/perf/writer.* harness/samples/perf/format.h harness/samples/perf/byte_order.*) \
	$(wildcard arch/*/registers.def arch/execution.* arch/*/execution.* arch/debugger.* arch/*/debugger.*))

# A copy of the suite that runs without the checkout, once it is installed.
$(SUITE)/recorder.sha256: $(SUITE_FILES) $(RECORDER_SOURCES) $(wildcard targets/*/ corpus/expectations/)
	$(call quiet,COPY,$(SUITE)) mkdir -p $(SUITE) && rm -rf $(SUITE)/targets $(SUITE)/pytest $(SUITE)/corpus/expectations && \
	cp --parents $(SUITE_FILES) $(SUITE) && cat $(RECORDER_SOURCES) | sha256sum > $@

$(SUITE)/corpus/unpacked: $(wildcard corpus/*.tar.xz)
	$(call quiet,UNPACK,$(@D)) rm -rf $(@D)/captures && mkdir -p $(@D)/captures && \
	for archive in $^; do tar --extract --touch --file=$$archive --directory=$(@D) || exit; done && touch $@

all: $(SUITE)/recorder.sha256 $(SUITE)/corpus/unpacked

# Each remote worker gets the checkout and what was built, but records for itself.
REMOTE_WORKERS = $(WORKERS:%=--tx %) --rsyncdir $(CURDIR) \
	$(patsubst %,--rsyncignore $(abspath $(BUILD))/%,cases objects lint mypy results)

RUN_PYTEST = UNWINDIFF_BUILD=$(BUILD) $(PYTHON) -m pytest -q --dist loadgroup $(if $(WORKERS),$(REMOTE_WORKERS),-n $(JOBS)) \
	$(if $(SHARD),--shard=$(SHARD)) $(if $(K),-k '$(K)') $(UNWINDER:%=--unwinder=%) $(EXPECT:%=--expect=%) \
	$(PYTEST_FLAGS)
# xdist finds a test on another host only by its absolute path on this one.
SUITE_TESTS = $(CURDIR)/pytest/conformance
CASE_TESTS = $(SUITE_TESTS)/test_conformance.py $(CURDIR)/pytest/record/test_engines_agree.py
IS_PARTIAL = $(SHARD)$(K)$(UNWINDER)$(PYTEST_FLAGS)
RUN_SUITE_MODULE = UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m conformance.$(1)

.PHONY: test test-programs conformance check-full check corpus totals propose-expectations pins
test-programs:

test: all test-programs
	$(RUN_PYTEST) $(if $(WORKERS),,--dist loadfile) -m 'not conformance and not corpus' $(CURDIR)/pytest

conformance: all
	$(RUN_PYTEST) $(if $(IS_PARTIAL),,--require-totals) $(CASE_TESTS)
	$(if $(IS_PARTIAL)$(WORKERS),,@$(WRITE_CFI_COVERAGE))

check-full: all
	$(RUN_PYTEST) $(if $(IS_PARTIAL),,--require-totals) --full $(CASE_TESTS)
	$(if $(IS_PARTIAL)$(WORKERS),,@$(WRITE_CFI_COVERAGE))
	$(if $(IS_PARTIAL),,@$(MAKE) check-mutants && $(MAKE) lint-deeply)

check: all
	$(RUN_PYTEST) --results-name=corpus $(SUITE_TESTS)/test_corpus.py

corpus: all
	$(call RUN_SUITE_MODULE,corpus) $(ARCH)

pins: all
	$(call RUN_SUITE_MODULE,pins) --renew
	$(call RUN_SUITE_MODULE,frozen)

RESULTS ?= $(BUILD)/results/conformance.json

totals:
	@$(call RUN_SUITE_MODULE,totals) $(RESULTS)

propose-expectations: all
	$(UNWINDIFF) expect --allow-new-versions $(addprefix --expect=,$(filter-out %/frozen.json,$(wildcard corpus/expectations/*.json)) $(EXPECT)) \
		--propose $(BUILD)/proposed-expectations.json $(RESULTS)

$(BUILD)/lint/targets/%.tidy: TIDY_FLAGS += -Itargets/support
$(call tidy_stamps,targets/rules/saved_in_floats.c): TIDY_FLAGS += --target=s390x-linux-gnu
$(call tidy_stamps,pytest/promises/program.c): TIDY_FLAGS = -DRETURN_COLUMN='"rip"'
