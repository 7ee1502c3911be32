# `make lint`. clang-tidy leaves a stamp for each file, so a second run looks only at what changed.

SOURCE_FOLDERS := $(wildcard arch unwinders harness targets corpus pytest ci)
C_FILES := $(shell find $(SOURCE_FOLDERS) -name '*.[ch]' -o -name '*.cc')
PYTHON_FILES := $(shell find $(SOURCE_FOLDERS) -name '*.py')
TYPED_PYTHON_FILES := $(shell find $(SOURCE_FOLDERS) -name '*.py' ! -name 'test_*' ! -name conftest.py)
SHELL_FILES := .ci/run unwinders/build-adapter ci/install-packages ci/check-all ci/action ci/try-distribution \
	ci/lint-where-pinned ci/packaging/build-deb ci/packaging/completion.bash

# How many states the static analyser explores in a function. `make lint-deeply` takes its own default.
TIDY_NODES ?= 20000

.PHONY: lint lint-deeply lint-format lint-tidy lint-python lint-flake8 lint-mypy lint-shell lint-layers \
	lint-where-pinned format
lint: lint-format lint-tidy lint-python lint-shell lint-layers

lint-where-pinned:
	@MAKE='$(MAKE)' PYTHON='$(PYTHON)' ci/lint-where-pinned

lint-deeply:
	@$(MAKE) BUILD=$(BUILD)/lint/deeply TIDY_NODES=225000 lint-tidy

lint-format:
	$(call quiet,LINT,clang-format) clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(call tidy_stamps,$(filter %.c %.cc,$(C_FILES)))

$(BUILD)/lint/%.tidy: % .clang-tidy | $(ARCH_LIST)
	$(call quiet,TIDY,$<) mkdir -p $(@D) && \
	{ clang-tidy --quiet $< -- $(if $(filter %.c,$<),-std=gnu11) $(PROJECT_CPPFLAGS) $(HARNESS_CPPFLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) $(TIDY_FLAGS) > $@.log 2>&1 || { cat $@.log; false; }; } && touch $@

lint-python: lint-flake8 lint-mypy

lint-flake8:
	$(call quiet,LINT,flake8) $(PYTHON) -m flake8 $(PYTHON_FILES)

lint-mypy:
	$(call quiet,LINT,mypy) $(PYTHON) -m mypy $(TYPED_PYTHON_FILES)

lint-shell:
	$(call quiet,LINT,shellcheck) shellcheck $(SHELL_FILES)

lint-layers:
	$(call quiet,LINT,layers) $(PYTHON) ci/layers.py

format:
	$(call quiet,FORMAT,C) clang-format -i $(C_FILES)
