/* Rows from .sframe, in versions 1 to 3 of binutils' SFrame specification. */
#include <glib.h>

#include "harness/samples/maps/unwind_sections.h"
#include "harness/tables/format.h"

#define MAGIC 0xdee2
#define STARTS_COUNT_FROM_THEMSELVES 4
/* Version 1 does not state the size of a repeated block. Its only use was for stubs of this size. */
#define FIRST_BLOCK_SIZE 16
#define MAX_WORDS 15
#define FLEXIBLE_TYPE 1

struct function {
    uint64_t start;
    uint32_t size, row_count, rows_offset;
    uint8_t info, type, block_size;
};

struct sframe {
    unsigned version;
    int fixed_return_offset; /* 0 where each row has its own */
    struct cursor rows;
    GArray *functions; /* by their starts */
};

/* A frame row entry. */
struct entry {
    uint32_t start;
    uint8_t info;
    unsigned word_size;
    struct cursor words;
};

static struct function read_function(const struct sframe *table, struct cursor *index, uint64_t origin)
{
    struct function function = {.start = origin + cursor_signed(index, table->version < 3 ? 4 : 8)};

    function.size = cursor_u32(index);
    function.rows_offset = cursor_u32(index);
    if (table->version < 3) {
        function.row_count = cursor_u32(index);
        function.info = cursor_u8(index) & 0x7f;
        function.block_size = table->version == 1 ? FIRST_BLOCK_SIZE : cursor_u8(index);
        cursor_bytes(index, table->version == 1 ? 0 : 2);
        return function;
    }

    struct cursor attributes = table->rows;

    cursor_seek(&attributes, function.rows_offset);
    function.row_count = cursor_u16(&attributes);
    function.info = cursor_u8(&attributes);
    function.type = cursor_u8(&attributes) & 0x1f;
    function.block_size = cursor_u8(&attributes);
    function.rows_offset = cursor_offset(&attributes);
    return function;
}

static int compare_functions(const void *left, const void *right)
{
    const struct function *one = left, *other = right;

    return (one->start > other->start) - (one->start < other->start);
}

static void *open_sframe(Elf *file, const struct arch *arch)
{
    struct sframe table;
    struct cursor section;
    uint64_t address;

    if (!arch->sframe.number ||
        !table_find_section(file, arch, ".sframe", SFRAME_SEGMENT_TYPE, &address, &section) ||
        cursor_u16(&section) != MAGIC)
        return NULL;
    table.version = cursor_u8(&section);

    unsigned flags = cursor_u8(&section), abi = cursor_u8(&section);

    cursor_u8(&section); /* a fixed offset of the frame pointer, which no ABI has */
    table.fixed_return_offset = cursor_signed(&section, 1);

    size_t auxiliary_size = cursor_u8(&section);
    uint32_t count = cursor_u32(&section);

    cursor_u32(&section); /* the number of rows */

    uint32_t rows_size = cursor_u32(&section), index_offset = cursor_u32(&section),
             rows_offset = cursor_u32(&section);
    uint64_t body = cursor_offset(&section) + auxiliary_size;
    struct cursor rows = section;

    if (table.version < 1 || table.version > 3 || abi != arch->sframe.number ||
        !cursor_seek(&rows, body + rows_offset) || !cursor_seek(&section, body + index_offset))
        return NULL;
    table.rows = cursor_in_order(cursor_make(rows.next, MIN(rows_size, cursor_left(&rows)), "", ""),
                                 arch->is_big_endian);
    table.functions = g_array_new(FALSE, FALSE, sizeof(struct function));
    for (; count > 0 && cursor_ok(&section); count--) {
        uint64_t origin = address + (flags & STARTS_COUNT_FROM_THEMSELVES ? cursor_offset(&section) : 0);
        struct function function = read_function(&table, &section, origin);

        if (cursor_ok(&section) && function.size)
            g_array_append_val(table.functions, function);
    }
    g_array_sort(table.functions, compare_functions);
    return g_memdup2(&table, sizeof table);
}

static const struct function *function_at(const struct sframe *table, uint64_t address)
{
    const struct function *functions = (const struct function *)table->functions->data;
    size_t low = 0;

    for (size_t high = table->functions->len; low < high;) {
        size_t middle = (low + high) / 2;

        if (functions[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address - functions[low - 1].start < functions[low - 1].size ? &functions[low - 1] : NULL;
}

static struct entry read_entry(const struct function *function, struct cursor *rows)
{
    struct entry entry = {.start = cursor_unsigned(rows, 1u << (function->info & 3))};

    entry.info = cursor_u8(rows);
    entry.word_size = 1u << (entry.info >> 5 & 3);
    entry.words = cursor_take(rows, (entry.info >> 1 & MAX_WORDS) * entry.word_size);
    if ((function->info & 15) > 2 || entry.word_size > 4)
        cursor_fail(rows, "a size is unknown");
    return entry;
}

static int64_t next_offset(struct entry *entry)
{
    return cursor_signed(&entry->words, entry->word_size);
}

static int64_t next_cfa_offset(struct entry *entry, const struct arch *arch)
{
    return next_offset(entry) * arch->sframe.cfa_factor + arch->sframe.cfa_bias;
}

/* An offset of 0 only fills the place, and leaves the rule as it is. */
static void read_plain_rule(const struct sframe *table, const struct arch *arch, struct entry *entry,
                            struct rule *rule)
{
    int64_t offset = cursor_left(&entry->words) ? next_offset(entry) : 0;

    if (table->version == 2 && arch->sframe.has_register_offsets && offset % 2)
        *rule = (struct rule){.kind = RULE_REGISTER, .base = arch_number_of_dwarf(arch, offset >> 1)};
    else if (offset)
        *rule = (struct rule){.kind = RULE_ADDRESS, .base = BASE_CFA, .offset = offset};
}

/* A control word, which names the base and says whether to load, and then an offset. A lone 0 fills the
 * place. */
static void read_flexible_rule(const struct arch *arch, struct entry *entry, bool is_cfa, struct rule *rule)
{
    uint64_t control = cursor_left(&entry->words) ? cursor_unsigned(&entry->words, entry->word_size) : 0;

    if (control)
        *rule = (struct rule){.kind = control & 2 ? RULE_ADDRESS : RULE_VALUE,
                              .base = control & 1 ? arch_number_of_dwarf(arch, control >> 3) : BASE_CFA,
                              .offset = is_cfa ? next_cfa_offset(entry, arch) : next_offset(entry)};
}

static struct row *make_row(const struct sframe *table, const struct arch *arch,
                            const struct function *function, struct entry entry)
{
    struct row *row = row_create(arch, TABLES_SFRAME, RULE_UNTRACKED);
    unsigned frame_pointer = arch_register_by_role(arch, ROLE_FRAME_POINTER)->number;

    row->is_signal_frame = function->info >> 7;
    row->is_return_signed = entry.info >> 7;
    row->registers[frame_pointer].kind = RULE_SAME;
    row->cfa.kind = RULE_MALFORMED;
    if (table->fixed_return_offset)
        row->return_address =
            (struct rule){.kind = RULE_ADDRESS, .base = BASE_CFA, .offset = table->fixed_return_offset};
    if (!cursor_left(&entry.words)) {
        row->cfa.kind = row->return_address.kind = RULE_UNDEFINED;
    } else if (function->type == FLEXIBLE_TYPE) {
        read_flexible_rule(arch, &entry, true, &row->cfa);
        read_flexible_rule(arch, &entry, false, &row->return_address);
        read_flexible_rule(arch, &entry, false, &row->registers[frame_pointer]);
    } else if (function->type == 0) {
        row->cfa = (struct rule){.kind = RULE_VALUE,
                                 .base = entry.info & 1 ? arch_sp(arch) : frame_pointer,
                                 .offset = next_cfa_offset(&entry, arch)};
        if (!table->fixed_return_offset)
            read_plain_rule(table, arch, &entry, &row->return_address);
        read_plain_rule(table, arch, &entry, &row->registers[frame_pointer]);
    }
    if (!cursor_ok(&entry.words))
        row->cfa.kind = RULE_MALFORMED;
    return row;
}

static struct row *sframe_row_at(void *data, const struct arch *arch, uint64_t address)
{
    const struct sframe *table = data;
    const struct function *function = function_at(table, address);

    if (!function)
        return NULL;

    bool repeats = function->info & 0x10 && function->block_size;
    uint64_t end = repeats ? function->block_size : function->size;
    uint64_t offset = (address - function->start) % end;
    struct cursor rows = table->rows;
    struct entry found = {0};

    cursor_seek(&rows, function->rows_offset);
    for (uint32_t i = 0; i < function->row_count && cursor_ok(&rows); i++) {
        struct entry entry = read_entry(function, &rows);

        if (entry.start > offset) {
            end = MIN(end, entry.start);
            break;
        }
        found = entry;
    }
    if (!found.word_size || !cursor_ok(&rows))
        return NULL;

    struct row *row = make_row(table, arch, function, found);

    row->start = address - offset + found.start;
    row->end = address - offset + end;
    return row;
}

static void close_sframe(void *table)
{
    g_array_unref(((struct sframe *)table)->functions);
    g_free(table);
}

static bool list_functions(void *data, G_GNUC_UNUSED Elf *file, G_GNUC_UNUSED const struct arch *arch,
                           GArray *entries)
{
    const struct sframe *table = data;

    for (guint i = 0; i < table->functions->len; i++) {
        const struct function *function = &g_array_index(table->functions, struct function, i);
        struct table_entry entry = {.start = function->start, .size = function->size};

        g_array_append_val(entries, entry);
    }
    return true;
}

const struct table_format sframe_format = {open_sframe, sframe_row_at, close_sframe, list_functions};
