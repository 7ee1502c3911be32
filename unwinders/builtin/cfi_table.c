#include "unwinders/builtin/cfi_table.h"

#include <stdlib.h>

#include "unwinders/builtin/dwarf_constants.h"

/* The one form of search table that linkers write. With any other, the entries are indexed instead. */
#define SEARCH_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)
#define SEARCH_ENTRY_SIZE 8

enum search_field {
    SEARCH_START,
    SEARCH_FDE
};

bool cfi_table_read_header(struct cfi_table *table, const struct cfi_section *header, uint64_t *eh_frame)
{
    struct cursor cursor = header->bytes;
    uint8_t version = cursor_u8(&cursor);
    uint8_t pointer_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor);
    uint8_t table_encoding = cursor_u8(&cursor);

    *eh_frame = cfi_read_pointer(header, &cursor, pointer_encoding, header->word_size, 0);
    if (version != 1 || !cursor_ok(&cursor))
        return false;

    uint64_t count = cfi_read_pointer(header, &cursor, count_encoding, header->word_size, 0);

    if (cursor_ok(&cursor) && table_encoding == SEARCH_ENCODING &&
        count <= cursor_left(&cursor) / SEARCH_ENTRY_SIZE) {
        table->search_entries = cursor.next;
        table->search_count = count;
        table->search_base = header->address;
    }
    return true;
}

static inline uint64_t search_field(const struct cfi_table *table, size_t index, enum search_field field)
{
    const uint8_t *bytes = table->search_entries + index * SEARCH_ENTRY_SIZE + field * sizeof(int32_t);
    int32_t distance = load_unsigned(bytes, sizeof distance, table->section.bytes.is_big_endian);
    uint64_t address = table->search_base + distance;

    return table->section.word_size == 4 ? (uint32_t)address : address;
}

/* Returns false unless the search table's entry leads to an FDE that starts where it says. */
static bool read_searched_fde(const struct cfi_table *table, size_t index, struct fde *fde)
{
    uint64_t offset = search_field(table, index, SEARCH_FDE) - table->section.address;
    struct cursor fault;

    return cfi_read_fde(&table->section, offset, fde, &fault) &&
           fde->start == search_field(table, index, SEARCH_START);
}

/* Whether the search table is in order and has an entry for each FDE. */
static bool audit_search_table(const struct cfi_table *table)
{
    struct cursor cursor = table->section.bytes;
    size_t fde_count = 0;

    for (size_t i = 1; i < table->search_count; i++)
        if (search_field(table, i - 1, SEARCH_START) >= search_field(table, i, SEARCH_START))
            return false;
    for (enum cfi_entry_kind kind; (kind = cfi_skip_entry(&table->section, &cursor)) != CFI_ENTRY_END;)
        fde_count += kind == CFI_ENTRY_FDE;
    return fde_count <= table->search_count;
}

/* A binary search without a branch to mispredict, which fetches both entries that it may want next. */
static size_t count_starts_up_to(const struct cfi_table *table, uint64_t address)
{
    size_t low = 0;

    for (size_t left = table->search_count, half; left > 1; left -= half) {
        half = left / 2;
        __builtin_prefetch(table->search_entries + (low + half / 2) * SEARCH_ENTRY_SIZE);
        __builtin_prefetch(table->search_entries + (low + half + half / 2) * SEARCH_ENTRY_SIZE);
        low += search_field(table, low + half, SEARCH_START) <= address ? half : 0;
    }
    return low + (search_field(table, low, SEARCH_START) <= address);
}

/* A hit proves itself. A miss is believed only if the table around it, and as a whole, is sound. */
static enum cfi_search search_linker_table(struct cfi_table *table, uint64_t address, struct fde *fde)
{
    size_t low = count_starts_up_to(table, address);

    if (low > 0 && !read_searched_fde(table, low - 1, fde))
        return CFI_DAMAGED;
    if (low > 0 && fde_covers(fde, address))
        return CFI_FOUND;
    if (low < table->search_count && !read_searched_fde(table, low, fde))
        return CFI_DAMAGED;
    if (!table->is_audited && !audit_search_table(table))
        return CFI_DAMAGED;
    table->is_audited = true;
    return CFI_ABSENT;
}

static void note_damage(struct cfi_table *table, const struct cursor *fault)
{
    if (cursor_ok(&table->damage))
        table->damage = *fault;
}

static bool add_to_index(struct cfi_table *table, size_t *capacity, uint64_t start, uint64_t offset)
{
    if (table->index_count == *capacity) {
        size_t larger = *capacity ? 2 * *capacity : 256;
        struct indexed_fde *index = reallocarray(table->index, larger, sizeof *index);

        if (!index)
            return false;
        table->index = index;
        *capacity = larger;
    }
    table->index[table->index_count++] = (struct indexed_fde){start, offset};
    return true;
}

static int compare_indexed(const void *left, const void *right)
{
    const struct indexed_fde *a = left, *b = right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->offset < b->offset) - (a->offset > b->offset); /* so a search finds the first in the section */
}

static void index_entries(struct cfi_table *table)
{
    struct cursor cursor = table->section.bytes, fault;
    struct fde fde = {0};
    size_t capacity = 0;

    table->is_indexed = true;
    for (;;) {
        size_t offset = cursor_offset(&cursor);
        enum cfi_entry_kind kind = cfi_skip_entry(&table->section, &cursor);

        if (kind == CFI_ENTRY_END)
            break;
        if (kind != CFI_ENTRY_FDE)
            continue;
        /* Linkers leave the FDEs of discarded functions in .debug_frame, at address zero. */
        if (!cfi_read_fde(&table->section, offset, &fde, &fault))
            note_damage(table, &fault);
        else if (fde.start && fde.size && !add_to_index(table, &capacity, fde.start, offset))
            cursor_fail(&cursor, "there is no memory to index the entries");
    }
    note_damage(table, &cursor);
    if (table->index_count)
        qsort(table->index, table->index_count, sizeof *table->index, compare_indexed);
}

static bool search_index(const struct cfi_table *table, uint64_t address, struct fde *fde)
{
    size_t low = 0, high = table->index_count;
    struct cursor fault;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (table->index[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && cfi_read_fde(&table->section, table->index[low - 1].offset, fde, &fault) &&
           fde_covers(fde, address);
}

enum cfi_search cfi_table_find(struct cfi_table *table, uint64_t address, struct fde *fde)
{
    /* A damaged table is still asked first: it may reach entries that lie beyond a damaged one. */
    if (table->search_count) {
        enum cfi_search result = search_linker_table(table, address, fde);

        if (result != CFI_DAMAGED && (result == CFI_FOUND || !table->is_indexed))
            return result;
        table->is_audited = true;
    }
    if (!table->is_indexed)
        index_entries(table);
    if (search_index(table, address, fde))
        return CFI_FOUND;
    return cursor_ok(&table->damage) ? CFI_ABSENT : CFI_DAMAGED;
}

void cfi_table_deinit(struct cfi_table *table)
{
    free(table->index);
}
