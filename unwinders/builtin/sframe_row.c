#include "unwinders/builtin/sframe_row.h"

#define PT_SFRAME 0x6474e554
#define SFRAME_MAGIC 0xdee2
#define LAST_VERSION 3

enum header_flag {
    FUNCTIONS_ARE_SORTED = 1,
    STARTS_ARE_PC_RELATIVE = 4,
};

enum function_flag {
    FUNCTION_REPEATS = 0x10, /* its entries are for one block of many, as in a PLT */
    FUNCTION_IS_SIGNAL_FRAME = 0x80,
};

enum function_type {
    TYPE_DEFAULT,
    TYPE_FLEXIBLE,
};

struct function {
    uint64_t start;
    uint32_t size, entry_count;
    unsigned info, type, block_size;
    struct cursor entries;
};

/* The data words of a frame row entry. */
struct words {
    struct cursor bytes;
    unsigned size;
};

static size_t index_entry_size(const struct sframe_table *table)
{
    static const size_t sizes[] = {[1] = 17, [2] = 20, [3] = 16};

    return sizes[table->version];
}

static void read_header(struct sframe_table *table, const struct arch *arch)
{
    struct cursor *header = &table->section;
    unsigned magic = cursor_u16(header);

    table->version = cursor_u8(header);
    table->flags = cursor_u8(header);
    if (magic != SFRAME_MAGIC || !table->version || table->version > LAST_VERSION ||
        cursor_u8(header) != arch->sframe.number) {
        cursor_fail(header, "the table is of an unknown version or ABI");
        return;
    }
    cursor_u8(header);
    table->fixed_return_offset = (int8_t)cursor_u8(header);

    size_t auxiliary_size = cursor_u8(header);
    uint32_t count = cursor_u32(header);

    cursor_bytes(header, 8); /* the number of entries, and their size */
    table->index_offset = cursor_u32(header);
    table->entries_offset = cursor_u32(header);
    table->index_offset += cursor_offset(header) + auxiliary_size;
    table->entries_offset += cursor_offset(header) + auxiliary_size;
    if (cursor_seek(header, table->index_offset) && cursor_bytes(header, count * index_entry_size(table)))
        table->function_count = count;
}

static void open_table(struct sframe_table *table, const struct arch *arch, const struct elf_image *image)
{
    struct elf_section section;
    struct elf_segment segment;

    table->was_opened = true;
    table->section = elf_cursor(image, NULL, 0, ".sframe");
    if (elf_find_segment(image, PT_SFRAME, &segment) && segment.size)
        section = (struct elf_section){
            .address = segment.address, .bytes = image->bytes + segment.offset, .size = segment.size};
    else if (!elf_find_section(image, ".sframe", &section))
        return;
    table->address = section.address;
    table->section = elf_cursor(image, section.bytes, section.size, ".sframe");
    read_header(table, arch);
}

/* Reads the start and the size, and leaves the cursor at the rest. */
static struct cursor read_extent(const struct sframe_table *table, size_t number, struct function *function)
{
    struct cursor index = table->section;
    uint64_t place = table->index_offset + number * index_entry_size(table);

    cursor_seek(&index, place);
    function->start = table->address + (table->flags & STARTS_ARE_PC_RELATIVE ? place : 0) +
                      cursor_signed(&index, table->version == 3 ? 8 : 4);
    function->size = cursor_u32(&index);
    return index;
}

static void read_attributes(const struct sframe_table *table, struct cursor index, struct function *function)
{
    function->entries = table->section;
    cursor_seek(&function->entries, table->entries_offset + cursor_u32(&index));
    if (table->version == 3) {
        function->entry_count = cursor_u16(&function->entries);
        function->info = cursor_u8(&function->entries);
        function->type = cursor_u8(&function->entries) & 0x1f;
        function->block_size = cursor_u8(&function->entries);
    } else {
        function->entry_count = cursor_u32(&index);
        function->info = cursor_u8(&index) & ~FUNCTION_IS_SIGNAL_FRAME;
        function->type = TYPE_DEFAULT;
        function->block_size = table->version == 2 ? cursor_u8(&index) : 16;
    }
}

static bool find_function(const struct sframe_table *table, uint64_t address, struct function *function)
{
    size_t after = table->function_count;

    for (size_t low = 0; table->flags & FUNCTIONS_ARE_SORTED && low < after;) {
        size_t middle = low + (after - low) / 2;

        read_extent(table, middle, function);
        if (function->start <= address)
            low = middle + 1;
        else
            after = middle;
    }
    while (after-- > 0) {
        struct cursor rest = read_extent(table, after, function);

        if (address - function->start < function->size) {
            read_attributes(table, rest, function);
            return true;
        }
        if (function->size && table->flags & FUNCTIONS_ARE_SORTED)
            break;
    }
    return false;
}

/* Finds the last entry that starts at or before the address, and the row's range. Returns its info byte, or
 * -1. */
static int find_entry(struct function *function, uint64_t address, struct words *words, struct row *row)
{
    struct cursor *entries = &function->entries;
    uint32_t span =
        function->info & FUNCTION_REPEATS && function->block_size ? function->block_size : function->size;
    uint64_t origin = address - (address - function->start) % span;
    int found = -1;

    row->end = origin + span;
    if ((function->info & 15) > 2)
        cursor_fail(entries, "the size of an entry's address is unknown");
    for (uint32_t left = function->entry_count; left && cursor_ok(entries); left--) {
        uint64_t start = origin + cursor_unsigned(entries, 1u << (function->info & 3));

        if (start > address) {
            row->end = start < row->end ? start : row->end;
            break;
        }
        found = cursor_u8(entries);
        row->start = start;
        words->size = 1u << (found >> 5 & 3);
        words->bytes = cursor_take(entries, (size_t)(found >> 1 & 15) * words->size);
        if (words->size > 4)
            cursor_fail(entries, "the size of an entry's words is unknown");
    }
    return found;
}

static int64_t take_signed(struct words *words)
{
    return cursor_signed(&words->bytes, words->size);
}

static void take_default_rule(const struct sframe_table *table, const struct arch *arch, struct words *words,
                              unsigned column, struct row *row)
{
    int64_t word = cursor_left(&words->bytes) ? take_signed(words) : 0;

    if (word & 1 && table->version == 2 && arch->sframe.has_register_offsets)
        row_set_rule(row, column,
                     (struct rule){.kind = RULE_REGISTER, .base = arch_number_of_dwarf(arch, word >> 1)});
    else if (word)
        row_set_rule(row, column, (struct rule){.kind = RULE_OFFSET, .offset = word});
}

/* Its kind is RULE_UNDEFINED where the entry has no words for it, or only a zero that keeps the place. */
static struct rule take_flexible_rule(const struct arch *arch, struct words *words)
{
    static const uint8_t kinds[] = {RULE_VAL_OFFSET, RULE_REGISTER, RULE_OFFSET, RULE_AT_REGISTER};
    uint64_t control = cursor_left(&words->bytes) ? cursor_unsigned(&words->bytes, words->size) : 0;

    if (!control)
        return (struct rule){.kind = RULE_UNDEFINED};
    return (struct rule){.kind = kinds[control & 3],
                         .base = arch_number_of_dwarf(arch, control >> 3),
                         .offset = take_signed(words)};
}

static void fill_row(const struct sframe_table *table, const struct arch *arch,
                     const struct function *function, unsigned info, struct words *words, struct row *row)
{
    unsigned frame_pointer = arch_register_by_role(arch, ROLE_FRAME_POINTER)->number;
    const unsigned columns[] = {arch_number_of_dwarf(arch, arch->return_address_column), frame_pointer};

    row_start(row, (struct rule){.kind = RULE_REGISTER, .base = info & 1 ? arch_sp(arch) : frame_pointer},
              columns[0]);
    row->is_signal_frame = function->info & FUNCTION_IS_SIGNAL_FRAME;
    row->is_return_signed = info & 0x80 && arch->signs_return_addresses;
    if (!cursor_left(&words->bytes)) {
        row_set_rule(row, row->return_column, (struct rule){.kind = RULE_UNDEFINED});
        return;
    }
    for (uint64_t left = arch_callee_saved(arch) & ~register_bit(frame_pointer); left; left &= left - 1)
        row_set_rule(row, __builtin_ctzll(left), (struct rule){.kind = RULE_UNDEFINED});
    if (table->fixed_return_offset)
        row_set_rule(row, row->return_column,
                     (struct rule){.kind = RULE_OFFSET, .offset = table->fixed_return_offset});
    if (function->type == TYPE_FLEXIBLE)
        row->cfa = take_flexible_rule(arch, words);
    else
        row->cfa.offset = take_signed(words);
    row->cfa.offset = row->cfa.offset * arch->sframe.cfa_factor + arch->sframe.cfa_bias;
    for (size_t i = 0; i < 2; i++) {
        if (function->type == TYPE_FLEXIBLE) {
            struct rule rule = take_flexible_rule(arch, words);

            if (rule.kind != RULE_UNDEFINED)
                row_set_rule(row, columns[i], rule);
        } else if (i > 0 || !table->fixed_return_offset) {
            take_default_rule(table, arch, words, columns[i], row);
        }
    }
    if (function->type > TYPE_FLEXIBLE ||
        (row->cfa.kind != RULE_REGISTER && row->cfa.kind != RULE_AT_REGISTER))
        cursor_fail(&words->bytes, "the CFA has no rule of a known type");
}

enum cfi_search sframe_find_row(struct sframe_table *table, const struct arch *arch,
                                const struct elf_image *image, uint64_t address, struct row *row,
                                struct cursor *damage)
{
    struct function function;
    struct words words;

    if (!table->was_opened)
        open_table(table, arch, image);
    *damage = table->section;
    if (!cursor_ok(damage))
        return CFI_DAMAGED;
    if (!find_function(table, address, &function))
        return CFI_ABSENT;

    int info = find_entry(&function, address, &words, row);

    *damage = function.entries;
    if (info < 0 || !cursor_ok(damage))
        return cursor_ok(damage) ? CFI_ABSENT : CFI_DAMAGED;
    fill_row(table, arch, &function, info, &words, row);
    *damage = words.bytes;
    return cursor_ok(damage) ? CFI_FOUND : CFI_DAMAGED;
}
