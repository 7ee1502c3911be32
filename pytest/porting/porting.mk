# The harness's tables and the built-in unwinder, on an architecture that is unlike all that we have.

PORTING_TESTS := $(BUILD)/test-programs/porting

$(call objects,pytest/porting/list_rows.c): OBJECT_FLAGS = $(HARNESS_CPPFLAGS)

$(PORTING_TESTS)/list_rows: $(ARCH_LIBRARY) \
		$(call objects,pytest/porting/list_rows.c $(addprefix harness/tables/,dwarf.c row.c row_text.c tables.c))
	$(call link,$(HARNESS_LIBS))

$(PORTING_TESTS)/unwind_unlike: $(call objects,pytest/porting/unwind_unlike.c $(LIBUNWINDIFF_SOURCES)) $(ARCH_LIBRARY)
	$(call link,$(BUILTIN_LIBS))

test-programs: $(PORTING_TESTS)/list_rows $(PORTING_TESTS)/unwind_unlike
