/* The row that the file's unwind tables give. This is the only source that knows their formats. */
#include "unwinders/builtin/cfi_row.h"
#include "unwinders/builtin/ehabi_row.h"
#include "unwinders/builtin/shortcut.h"
#include "unwinders/builtin/sources.h"

static void set_malformed(struct draft *draft, const struct cursor *fault)
{
    char detail[DETAIL_SIZE];

    describe_fault(*fault, detail, sizeof detail);
    draft_set_stop(draft, UNWINDIFF_STOP_MALFORMED_CFI, detail);
}

static bool marks_root(const struct row *row)
{
    return (row->columns & column_bit(row->return_column)) &&
           row->rules[row->return_column].kind == RULE_UNDEFINED;
}

static void take_row(struct draft *draft, enum unwindiff_method method, const struct cfi_section *section)
{
    draft->plan->has_rules = true;
    draft->plan->method = method;
    draft->plan->section = section;
    draft->plan->sp_from_cfa = draft->space->arch->default_row.sp_from_cfa;
}

/* Only where the tables are all there is. The calling convention has the caller's SP at a fixed distance from
 * the CFA. */
static void keep_undescribed_sp(struct draft *draft)
{
    const struct unwindiff_space *space = draft->space;
    unsigned sp = space->roles.sp;

    if (space->arch->default_row.sp_needs_rule && !(space->sources & FROM_CONVENTION) &&
        (!(draft->row.columns & column_bit(sp)) || draft->row.rules[sp].kind <= RULE_SAME_VALUE))
        row_set_rule(&draft->row, sp, (struct rule){.kind = RULE_REGISTER, .base = sp});
}

static void draft_from_fde(struct draft *draft, const struct fde *fde, uint64_t address)
{
    const struct arch *arch = draft->space->arch;
    struct row *row = &draft->row;
    struct cursor fault;

    draft->function_start = fde->start;
    if (!cfi_find_row(arch, fde, address, row, &fault)) {
        set_malformed(draft, &fault);
    } else if (marks_root(row)) {
        draft_set_stop(draft, UNWINDIFF_STOP_ROOT, "");
    } else if (row->cfa.kind == RULE_UNDEFINED) {
        fault = cfi_section_part(fde->section, fde->instructions, fde->instructions_end);
        cursor_fail(&fault, "the CFA has no rule");
        set_malformed(draft, &fault);
    } else {
        shorten_expressions(arch, row, fde->section);
        keep_undescribed_sp(draft);
        take_row(draft, UNWINDIFF_METHOD_CFI, fde->section);
    }
}

static enum cfi_search draft_from_dwarf(struct draft *draft, uint64_t address, struct cursor *damage)
{
    struct object_file *file = draft->mapping->file;
    struct fde *fde = &draft->space->fde;
    enum cfi_search search = object_file_holds_fde(file, fde, address)
                                 ? CFI_FOUND
                                 : object_file_find_fde(file, address, fde, damage);

    if (search == CFI_FOUND)
        draft_from_fde(draft, fde, address);
    return search;
}

static enum cfi_search draft_from_compact_table(struct draft *draft, unsigned kind, uint64_t address,
                                                struct cursor *damage)
{
    struct object_file *file = draft->mapping->file;
    enum cfi_search search =
        kind == UNWINDIFF_TABLES_EHABI
            ? ehabi_find_row(&file->image, address, &draft->row, damage)
            : sframe_find_row(&file->sframe, draft->space->arch, &file->image, address, &draft->row, damage);

    if (search != CFI_FOUND)
        return search;
    draft->function_start = UINT64_MAX;
    if (marks_root(&draft->row))
        draft_set_stop(draft, UNWINDIFF_STOP_ROOT, "");
    else
        take_row(draft, kind == UNWINDIFF_TABLES_EHABI ? UNWINDIFF_METHOD_EHABI : UNWINDIFF_METHOD_SFRAME,
                 NULL);
    return search;
}

static void draft_from_file(struct draft *draft)
{
    const struct mapping *mapping = draft->mapping;
    uint64_t address = arch_word(draft->space->arch, draft->address - mapping->bias);
    struct cursor damage, first_damage;
    bool is_damaged = false;

    draft->coverage = TABLES_HAVE_FUNCTION;
    for (unsigned left = mapping->file->is_elf ? draft->space->tables : 0; left; left &= left - 1) {
        unsigned kind = left & -left;
        enum cfi_search search = kind == UNWINDIFF_TABLES_DWARF
                                     ? draft_from_dwarf(draft, address, &damage)
                                     : draft_from_compact_table(draft, kind, address, &damage);

        if (search == CFI_FOUND)
            return;
        if (search == CFI_DAMAGED && !is_damaged) {
            first_damage = damage;
            is_damaged = true;
        }
    }
    draft->coverage = TABLES_LACK_FUNCTION;
    if (is_damaged)
        set_malformed(draft, &first_damage);
    else
        draft_set_stop(draft, mapping->file->is_elf ? UNWINDIFF_STOP_NO_CFI : UNWINDIFF_STOP_JIT, "");
}

void draft_from_tables(struct draft *draft)
{
    const struct mapping *mapping = draft->mapping;

    if (mapping->kind == UNWINDIFF_MAPPING_ANONYMOUS)
        draft_set_stop(draft, UNWINDIFF_STOP_JIT, "");
    else if (mapping->kind == UNWINDIFF_MAPPING_MISSING)
        draft_set_stop(draft, UNWINDIFF_STOP_MISSING_MODULE, "");
    else if (mapping->file->state == FILE_UNREADABLE)
        draft_set_stop(draft, UNWINDIFF_STOP_MISSING_MODULE, mapping->file->problem);
    else if (mapping->file->state == FILE_MALFORMED)
        draft_set_stop(draft, UNWINDIFF_STOP_MALFORMED_ELF, mapping->file->problem);
    else
        draft_from_file(draft);
    /* Any other row that was found for a trampoline belongs to whatever comes before it. */
    if (draft->trampoline && !(draft->plan->has_rules && draft->row.is_signal_frame))
        draft_set_stop(draft, UNWINDIFF_STOP_NO_CFI, "");
}
