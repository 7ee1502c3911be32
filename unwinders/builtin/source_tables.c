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

/*
 * Careless CFI describes no epilogue: it has no rules at all, or only those for the body. Its mistakes are
 * then in the rows before the frame is made and in the last.
 */
static void note_carelessness(struct draft *draft, const struct fde *fde)
{
    const struct arch *arch = draft->space->arch;
    const struct row *row = &draft->row;
    bool is_first = row->start == fde->start, is_last = !fde_covers(fde, row->end);
    bool has_frame = row->cfa.base != arch_sp(arch) || row->cfa.offset != arch->default_row.cfa_from_sp;
    struct cursor fault;
    struct row other;

    if (row->follows_epilogue || (has_frame && !is_last))
        return;
    if (!is_last &&
        (!cfi_find_row(arch, fde, fde->start + fde->size - 1, &other, &fault) || other.follows_epilogue))
        return;
    if (!is_first && !cfi_find_row(arch, fde, fde->start, &other, &fault))
        return;

    const struct row *first = is_first ? row : &other;

    draft->may_be_careless = true;
    draft->has_only_row = is_first && is_last;
    draft->starts_at_entry = first->cfa.kind == RULE_REGISTER && first->cfa.base == arch_sp(arch) &&
                             first->cfa.offset == arch->default_row.cfa_from_sp &&
                             !(first->columns & ~column_bit(arch_pc(arch)));
}

static void draft_from_fde(struct draft *draft, const struct fde *fde, uint64_t address)
{
    const struct arch *arch = draft->space->arch;
    struct row *row = &draft->row;
    struct cursor fault;

    draft->function_start = fde->start;
    if (!cfi_find_row(arch, fde, address, row, &fault)) {
        set_malformed(draft, &fault);
    } else if (row_loses_return_address(row)) {
        draft_set_stop(draft, UNWINDIFF_STOP_ROOT, "");
    } else if (row->cfa.kind == RULE_UNDEFINED) {
        fault = cfi_section_part(fde->section, fde->instructions, fde->instructions_end);
        cursor_fail(&fault, "the CFA has no rule");
        set_malformed(draft, &fault);
    } else {
        if (draft->space->sources & FROM_CODE)
            note_carelessness(draft, fde);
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
    if (row_loses_return_address(&draft->row))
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
}
