# Shows the harness's rows, for the comparison with readelf.

$(call objects,pytest/tables/list_rows.c): OBJECT_FLAGS = $(HARNESS_CPPFLAGS)

$(BUILD)/test-programs/list_rows: $(ARCH_LIBRARY) $(call objects,pytest/tables/list_rows.c \
		$(addprefix harness/tables/,dwarf.c dwarf_entries.c ehabi.c entry.c format.c sframe.c row.c row_text.c tables.c))
	$(call link,$(HARNESS_LIBS))

test-programs: $(BUILD)/test-programs/list_rows

# docs/formats.md describes it.
.PHONY: shares
shares: all
	@UNWINDIFF_BUILD=$(BUILD) PYTHONPATH=pytest $(PYTHON) -m tables.shares $(CAPTURES)
