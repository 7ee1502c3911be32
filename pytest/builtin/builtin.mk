# The built-in unwinder's test programs, fuzz targets and sanitizer run.

BUILTIN_TESTS := $(BUILD)/test-programs/builtin
builtin_test_objects = $(call objects,$(patsubst %,pytest/builtin/programs/%.c,$(1)))
BUILTIN_INSIDES := $(call builtin_test_objects,every_row) $(call objects,$(LIBUNWINDIFF_SOURCES)) $(ARCH_LIBRARY)

$(BUILTIN_TESTS)/unwind_script: $(call builtin_test_objects,unwind_script) $(BUILD)/lib/libunwindiff.a
	$(call link,$(BUILTIN_LIBS))

$(BUILTIN_TESTS)/compare_rows $(BUILTIN_TESTS)/fuzz_seeds: $(BUILTIN_TESTS)/%: $(call builtin_test_objects,%) $(BUILTIN_INSIDES)
	$(call link,-ldw -lelf $(BUILTIN_LIBS))

$(call tidy_stamps,unwinders/builtin/programs/example.c): TIDY_FLAGS = -Iunwinders/builtin

.PHONY: test-programs
test-programs: $(addprefix $(BUILTIN_TESTS)/,unwind_script compare_rows)

# `make fuzz-builtin` runs each target for FUZZ_SECONDS, and `make fuzz-builtin-cfi` one of them.
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_TARGETS := elf cfi expression
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_CFLAGS := -std=gnu11 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_SOURCES := $(LIBUNWINDIFF_SOURCES) pytest/builtin/programs/every_row.c \
	$(filter %/arch.c %/frames.c %/calls.c %/effects.c %/read_arm.c %/read_thumb.c,$(ARCH_SOURCES))

$(FUZZ_BUILD)/objects/%.o: %.c | $(ARCH_LIST)
	$(call quiet,FUZZCC,$<) mkdir -p $(@D) && $(FUZZ_CC) $(PROJECT_CPPFLAGS) $(FUZZ_CFLAGS) -MMD -MP -c -o $@ $<

-include $(shell find $(FUZZ_BUILD)/objects -name '*.d' 2>/dev/null)

$(FUZZ_BUILD)/fuzz_elf: FUZZ_LDFLAGS = -Wl,--wrap=mapped_file_init,--wrap=mapped_file_deinit
$(FUZZ_TARGETS:%=$(FUZZ_BUILD)/fuzz_%): $(FUZZ_BUILD)/%: $(FUZZ_BUILD)/objects/pytest/builtin/programs/%.o \
		$(FUZZ_SOURCES:%.c=$(FUZZ_BUILD)/objects/%.o)
	$(call quiet,LD) $(FUZZ_CC) $(FUZZ_CFLAGS) $(FUZZ_LDFLAGS) -o $@ $^ $(BUILTIN_LIBS)

.PHONY: fuzz-seeds fuzz-builtin $(FUZZ_TARGETS:%=fuzz-builtin-%)
fuzz-seeds: $(BUILTIN_TESTS)/fuzz_seeds
	$(call quiet,GEN,$(FUZZ_BUILD)/inputs) mkdir -p $(FUZZ_BUILD)/inputs $(FUZZ_BUILD)/corpus && \
	$(foreach archive,$(wildcard corpus/*.tar.xz),tar -xf $(archive) -C $(FUZZ_BUILD)/corpus &&) \
	find $(FUZZ_BUILD)/corpus -type f -exec $< $(FUZZ_BUILD)/inputs {} +

fuzz-builtin: $(FUZZ_TARGETS:%=fuzz-builtin-%)
$(FUZZ_TARGETS:%=fuzz-builtin-%): fuzz-builtin-%: $(FUZZ_BUILD)/fuzz_% fuzz-seeds
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=30 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/inputs/$*

RUN_BUILTIN_MODULE = UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m builtin.$(1)

.PHONY: bench-first-sample check-against-gdb check-against-commit check-sanitizers sanitized-tests
BENCHES += bench-first-sample
bench-first-sample: all
	@$(call RUN_BUILTIN_MODULE,first_sample)

# ONLY narrows it to some architectures or programs.
check-against-gdb: all
	@$(call RUN_BUILTIN_MODULE,against_gdb) $(ONLY)

COMMIT ?= 8c0165e
check-against-commit: all
	@$(call RUN_BUILTIN_MODULE,against_commit) $(COMMIT)

check-sanitizers:
	@$(MAKE) BUILD=$(BUILD)/sanitizers SANITIZE=address,undefined CFLAGS='-O1 -g' sanitized-tests

# A sanitizer exits with 1 by default, which the tests would take for a failed check. test_library.py looks at
# the symbols and sections of the library as it is shipped, which instrumentation changes.
SANITIZED_TESTS ?= pytest/builtin pytest/conformance/test_corpus.py
sanitized-tests: all test-programs
	ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 $(RUN_PYTEST) --results-name=corpus \
		--ignore=pytest/builtin/test_library.py $(SANITIZED_TESTS)
