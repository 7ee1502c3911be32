#include "harness/audit/piece.h"

#include <dwarf.h>

#include "harness/system/sort.h"

#define MAX_REGION_SIZE (8 << 20)
#define MAX_ROWS 50000
/* libdw runs an FDE's program from its start for each row. */
#define MAX_PROGRAM_WORK UINT64_C(1000000000)

struct placed_row {
    uint64_t start, end;
    struct row *row; /* SFrame's are the piece's own, and DWARF's the binary's */
};

struct call_site {
    uint64_t start, end, landing_pad;
};

static const struct entry_note *note_at(GArray *notes, uint64_t address)
{
    static const struct entry_note none;
    size_t count = count_at_or_below(notes, address);

    return count ? &g_array_index(notes, struct entry_note, count - 1) : &none;
}

static void settle_rule(struct rule *rule, uint64_t undefined, uint64_t number)
{
    if (rule->kind == RULE_SAME_OR_UNDEFINED)
        rule->kind = undefined & register_bit(number) ? RULE_UNDEFINED : RULE_SAME;
}

/* Most rows are made just as some earlier one was, and libdw is slow to make one. */
static struct row *dwarf_row(struct binary *binary, const struct entry_note *note)
{
    struct row *row = g_hash_table_lookup(binary->rows, GSIZE_TO_POINTER(note->history));

    if (row || !(row = tables_read_row(binary->tables, TABLES_DWARF, note->address)))
        return row;
    row->is_return_signed = note->is_return_signed;
    settle_rule(&row->return_address, note->undefined, row->return_register);
    for (uint64_t left = arch_callee_saved(binary->arch); left; left &= left - 1)
        settle_rule(&row->registers[__builtin_ctzll(left)], note->undefined, __builtin_ctzll(left));
    g_hash_table_insert(binary->rows, GSIZE_TO_POINTER(note->history), row);
    return row;
}

static enum standing read_notes(const struct binary *binary, const struct region *region, GArray *notes)
{
    const struct table_entry *entry = region->entry;

    /* libdw may answer from either FDE there, and that row would stand for others. */
    if (region->has_overlap)
        return STANDING_OVERLAP;
    if (entry && entry->program_size + (uint64_t)entry->initial_size > MAX_REGION_SIZE)
        return STANDING_LIMIT;
    if (entry && !entry_read_notes(entry, binary->arch, notes))
        return STANDING_UNREADABLE;
    if (region->end - region->start > MAX_REGION_SIZE || notes->len > MAX_ROWS ||
        (entry && notes->len * ((uint64_t)entry->initial_size + entry->program_size) > MAX_PROGRAM_WORK))
        return STANDING_LIMIT;
    return STANDING_PROVED;
}

static void read_dwarf_rows(struct binary *binary, struct piece *piece)
{
    const struct entry_note *notes = (const struct entry_note *)piece->notes->data;

    for (guint i = 0; i < piece->notes->len && notes[i].address < piece->region->end; i++) {
        struct placed_row placed = {
            notes[i].address, i + 1 < piece->notes->len ? notes[i + 1].address : piece->region->end, NULL};

        if (placed.start < placed.end && (placed.row = dwarf_row(binary, &notes[i])))
            g_array_append_val(piece->rows[AUDITED_DWARF], placed);
    }
}

/* The start of the first SFrame function after an address, if that is before `end`. */
static uint64_t next_entry(GArray *entries, uint64_t address, uint64_t end)
{
    size_t count = count_at_or_below(entries, address);

    return count < entries->len ? MIN(g_array_index(entries, struct table_entry, count).start, end) : end;
}

static void read_sframe_rows(struct binary *binary, struct piece *piece)
{
    GArray *rows = piece->rows[AUDITED_SFRAME];

    for (uint64_t address = piece->region->start; address < piece->region->end && rows->len < MAX_ROWS;) {
        struct placed_row placed = {address, .row = tables_read_row(binary->tables, TABLES_SFRAME, address)};

        if (!placed.row) {
            address = next_entry(binary->entries[AUDITED_SFRAME], address, piece->region->end);
            continue;
        }
        placed.end = address = MAX(placed.row->end, address + 1);
        g_array_append_val(rows, placed);
    }
}

/* The call-site table of .gcc_except_table, as GCC's and LLVM's personality routines read it. */
static void read_call_sites(const struct binary *binary, struct piece *piece)
{
    const struct table_entry *entry = piece->region->entry;
    struct cursor data = elf_file_bytes_at(binary->file, entry->call_sites);
    uint64_t origin = entry->call_sites - cursor_offset(&data), pad_base = entry->start;
    unsigned encoding = cursor_u8(&data);

    if (encoding != DW_EH_PE_omit)
        pad_base = read_encoded_pointer(&data, binary->arch, origin, encoding);
    if (cursor_u8(&data) != DW_EH_PE_omit)
        cursor_uleb128(&data); /* to the table of types */
    encoding = cursor_u8(&data);

    struct cursor table = cursor_take(&data, cursor_uleb128(&data));

    while (cursor_left(&table) && piece->call_sites->len < entry->size) {
        struct call_site site = {.start = entry->start +
                                          read_encoded_pointer(&table, binary->arch, origin, encoding)};

        site.end = site.start + read_encoded_pointer(&table, binary->arch, origin, encoding);

        uint64_t pad = read_encoded_pointer(&table, binary->arch, origin, encoding);

        cursor_uleb128(&table); /* the action */
        site.landing_pad = pad ? pad_base + pad : 0;
        if (cursor_ok(&table))
            g_array_append_val(piece->call_sites, site);
    }
    sort_unless_sorted(piece->call_sites, compare_addresses);
}

struct piece *piece_create(struct binary *binary, const struct region *region)
{
    struct piece *piece = g_new0(struct piece, 1);

    piece->region = region;
    piece->notes = g_array_new(FALSE, FALSE, sizeof(struct entry_note));
    piece->call_sites = g_array_new(FALSE, FALSE, sizeof(struct call_site));
    for (enum audited_table table = 0; table < AUDITED_COUNT; table++)
        piece->rows[table] = g_array_new(FALSE, FALSE, sizeof(struct placed_row));
    piece->obstacle = read_notes(binary, region, piece->notes);
    if (piece->obstacle != STANDING_PROVED)
        return piece;
    piece->steps = g_new0(struct step *, region->end - region->start);
    if (region->entry)
        read_dwarf_rows(binary, piece);
    if (region->code->standings[AUDITED_SFRAME])
        read_sframe_rows(binary, piece);
    if (region->entry && region->entry->call_sites)
        read_call_sites(binary, piece);
    return piece;
}

void piece_destroy(struct piece *piece)
{
    for (guint i = 0; i < piece->rows[AUDITED_SFRAME]->len; i++)
        row_destroy(g_array_index(piece->rows[AUDITED_SFRAME], struct placed_row, i).row);
    for (enum audited_table table = 0; table < AUDITED_COUNT; table++)
        g_array_unref(piece->rows[table]);
    g_array_unref(piece->notes);
    g_array_unref(piece->call_sites);
    g_free(piece->steps);
    g_free(piece);
}

static const struct placed_row *placed_row_at(const struct piece *piece, enum audited_table table,
                                              uint64_t address)
{
    const struct placed_row *rows = (const struct placed_row *)piece->rows[table]->data;
    size_t low = 0;

    for (size_t high = piece->rows[table]->len; low < high;) {
        size_t middle = (low + high) / 2;

        if (rows[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < rows[low - 1].end ? &rows[low - 1] : NULL;
}

const struct row *piece_row_at(const struct piece *piece, enum audited_table table, uint64_t address)
{
    const struct placed_row *placed = placed_row_at(piece, table, address);

    return placed ? placed->row : NULL;
}

bool piece_row_starts_at(const struct piece *piece, enum audited_table table, uint64_t address)
{
    const struct placed_row *placed = placed_row_at(piece, table, address);

    return placed && placed->start == address;
}

uint64_t piece_landing_pad(const struct piece *piece, uint64_t address)
{
    size_t count = piece->call_sites->len ? count_at_or_below(piece->call_sites, address) : 0;
    const struct call_site *site =
        count ? &g_array_index(piece->call_sites, struct call_site, count - 1) : NULL;

    return site && address < site->end ? site->landing_pad : 0;
}

uint64_t piece_arguments_size(const struct piece *piece, uint64_t address)
{
    return note_at(piece->notes, address)->arguments_size;
}

uint64_t region_first_instruction(const struct region *region)
{
    for (uint64_t address = region->start; address < region->end; address++)
        if ((*code_mark(region->code, address) & (MARK_INSTRUCTION | MARK_PADDING)) == MARK_INSTRUCTION)
            return address;
    return region->start;
}

/*
 * Where nothing names the start, padding may come before the row that counts. Assembly is aligned within its
 * FDE, and GCC starts a cold part with a nop where a landing pad would be at offset 0.
 */
static bool has_entry_rows(const struct binary *binary, const struct region *region, const struct row *row,
                           const struct row *later)
{
    int64_t pushed;

    if (!row || !later || !row_is_entry(binary, row, &pushed) || pushed ||
        !rules_are_equal(&row->cfa, &later->cfa))
        return false;
    return !region->entry || !region->entry->call_sites || row_is_entry(binary, later, &pushed);
}

bool region_has_entry_row(struct binary *binary, const struct region *region)
{
    g_autoptr(GArray) notes = g_array_new(FALSE, FALSE, sizeof(struct entry_note));
    bool is_named = *code_mark(region->code, region->start) & (MARK_CALLED | MARK_EXPORTED);

    if (read_notes(binary, region, notes) != STANDING_PROVED)
        return false;
    if (region->entry)
        return has_entry_rows(
            binary, region, dwarf_row(binary, note_at(notes, region->start)),
            dwarf_row(binary, note_at(notes, is_named ? region->start : region_first_instruction(region))));

    struct row *row = tables_read_row(binary->tables, TABLES_SFRAME, region->start);
    bool is_entry = has_entry_rows(binary, region, row, row);

    row_destroy(row);
    return is_entry;
}

bool row_is_entry(const struct binary *binary, const struct row *row, int64_t *pushed)
{
    const struct arch *arch = binary->arch;
    const struct rule *rule = &row->return_address;

    *pushed = (uint64_t)row->cfa.offset - arch->default_row.cfa_from_sp;
    if (row->cfa.kind != RULE_VALUE || row->cfa.operation_count || row->cfa.base != arch_sp(arch) ||
        row->is_return_signed)
        return false;
    for (uint64_t left = binary->preserved; left; left &= left - 1)
        if (row->registers[__builtin_ctzll(left)].kind >= RULE_REGISTER)
            return false;
    if (rule->kind == RULE_UNDEFINED || binary->link != NO_REGISTER)
        return rule->kind <= RULE_SAME;
    return rule->kind == RULE_ADDRESS && !rule->operation_count && rule->base == BASE_CFA &&
           rule->offset == -(int64_t)arch->word_size;
}
