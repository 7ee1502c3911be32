# The built-in unwinder on an architecture that is unlike all that we have.

PORTING_TESTS := $(BUILD)/test-programs/porting

$(PORTING_TESTS)/unwind_unlike: $(call objects,pytest/porting/unwind_unlike.c $(LIBUNWINDIFF_SOURCES)) $(ARCH_LIBRARY)
	$(call link,$(BUILTIN_LIBS))

test-programs: $(PORTING_TESTS)/unwind_unlike
