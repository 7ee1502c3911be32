# The commands that work on a fresh machine. Each installs what is missing and then starts make again,
# because make looks for libraries and compilers as it reads its rules.

# Ubuntu's perf is a wrapper that wants a build for the running kernel, which a container or WSL lacks. Any will do.
KERNEL_TOOLS ?= /usr/lib/linux-tools
OTHER_PERF := $(lastword $(sort $(wildcard $(KERNEL_TOOLS)/*/perf)))
ifneq ($(and $(OTHER_PERF),$(shell perf --version >/dev/null 2>&1 || echo fails)),)
export PATH := $(patsubst %/perf,%,$(OTHER_PERF)):$(PATH)
endif

DEMO := $(BUILD)/demo
DEMO_ARCHITECTURES ?= aarch64 i386 x86_64
DEMO_CAPTURES := $(DEMO_ARCHITECTURES:%=$(DEMO)/%.capture)

.PHONY: set-up demo demo-captures demo-comparison check-all bench bench-unwinders
set-up:
	@ci/install-packages

demo:
	@ci/install-packages --without-tests $(DEMO_ARCHITECTURES)
	@$(MAKE) demo-comparison

$(ARCHITECTURES:%=$(DEMO)/demo-%): $(DEMO)/demo-%: ci/demo/demo.c
	$(call quiet,CC) mkdir -p $(@D) && \
	$(call arch_setting,$*,TRIPLET)-gcc -O2 -g -fasynchronous-unwind-tables -Wl,-z,lazy -o $@ $<

# Through a log, because the progress lines of parallel recordings would overwrite each other.
$(DEMO)/%.capture/capture.json: $(DEMO)/demo-% $(RECORDER_SOURCES) | all
	$(call quiet,RECORD,$(@D)) env -u LD_BIND_NOW $(UNWINDIFF) record -o $(@D) -- $< > $(DEMO)/$*.log 2>&1 || \
		{ cat $(DEMO)/$*.log; false; }

demo-captures: $(DEMO_CAPTURES:%=%/capture.json)

# Status 1 says that an unwinder has findings, which is what the demo is there to show.
demo-comparison: demo-captures
	$(call quiet,CHECK,$(DEMO_CAPTURES)) $(UNWINDIFF) check --json $(DEMO)/results.json $(DEMO_CAPTURES) \
		> $(DEMO)/check.log; [ $$? -le 1 ]
	@$(PYTHON) ci/demo/screen.py $(DEMO)/results.json '$(abspath $(BUILD))/bin'

check-all: set-up
	@MAKE='$(MAKE)' ci/check-all $(BUILD)

# One at a time, so that none disturbs another's figures.
bench: set-up
	@$(MAKE) all demo-captures
	@status=0; for bench in $(BENCHES); do echo "== $$bench"; $(MAKE) $$bench || status=1; done; exit $$status

BENCHES += bench-unwinders
bench-unwinders: demo-captures
	@UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m adapters.bench $(DEMO_CAPTURES)
