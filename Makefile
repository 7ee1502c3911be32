# The entry points. Longer rules live in a .mk beside what they build.

VERSION := 0.1.0
BUILD ?= build
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)

ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(JOBS)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

CFLAGS ?= -O2 -g
PROJECT_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	$(if $(WERROR),-Werror) $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
PROJECT_CPPFLAGS = -I. -I$(BUILD)/include -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DUNWINDIFF_VERSION='"$(VERSION)"'

# Commands are shown in full with V=1.
quiet = $(if $(V),,@printf '  %-6s %s\n' '$(1)' '$(or $(2),$@)';)
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
# A .mk that builds a file with unusual flags gives them to its lint stamp too, as TIDY_FLAGS.
tidy_stamps = $(patsubst %,$(BUILD)/lint/%.tidy,$(1))
# Links the rule's objects and archives, then the libraries given as the argument.
link = $(call quiet,LD) mkdir -p $(@D) && \
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(1)

# Where ci/install-packages unpacks what it does not install.
PACKAGE_CACHE := $(shell ci/install-packages --print-cache)

include arch/arch.mk
include $(sort $(wildcard unwinders/*.mk)) $(sort $(wildcard unwinders/*/*.mk))
include harness/harness.mk
include $(sort $(wildcard harness/*/*.mk harness/*/*/*.mk pytest/*.mk pytest/*/*.mk corpus/*.mk ci/*.mk))

.PHONY: all clean
all:

clean:
	rm -rf $(BUILD)

$(BUILD)/objects/%.o: %.c | $(ARCH_LIST)
	$(call quiet,CC,$<) mkdir -p $(@D) && \
	$(CC) $(PROJECT_CPPFLAGS) $(OBJECT_FLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
