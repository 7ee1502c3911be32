/* The input is a byte of flags and then a section of CFI. */
#include <assert.h>

#include "pytest/builtin/programs/every_row.h"
#include "pytest/builtin/programs/fuzz.h"
#include "unwinders/builtin/shortcut.h"

#define MOST_ROWS 256

static const struct arch *arch;

static void check_row(const struct fde *fde, const struct row *row, void *context)
{
    struct row shortened = *row;
    struct fde found = {0};

    assert(fde_covers(fde, row->start) && row->end != row->start && row->return_column < COLUMN_COUNT);
    shorten_expressions(arch, &shortened, fde->section);
    if (cfi_table_find(context, row->start, &found) == CFI_FOUND)
        assert(fde_covers(&found, row->start));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;

    arch = arch_at((data[0] >> FUZZ_ARCH_SHIFT) % arch_count());

    struct cfi_table table = {.section = {
                                  .bytes = cursor_make(data + 1, size - 1, "input", "CFI"),
                                  .address = 0x100000,
                                  .is_debug_frame = data[0] & FUZZ_DEBUG_FRAME,
                                  .word_size = arch->word_size,
                              }};

    visit_every_row(arch, &table.section, MOST_ROWS, check_row, &table);
    cfi_table_deinit(&table);
    return 0;
}
