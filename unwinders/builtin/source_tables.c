/* The row that the file's unwind tables give. This is the only source that knows their formats. */
#include "unwinders/builtin/cfi_row.h"
#include "unwinders/builtin/shortcut.h"
#include "unwinders/builtin/sources.h"

static void set_malformed(struct draft *draft, const struct cursor *fault)
{
    char detail[DETAIL_SIZE];

    describe_fault(*fault, detail, sizeof detail);
    draft_set_stop(draft, UNWINDIFF_STOP_MALFORMED_CFI, detail);
}

static void draft_from_fde(struct draft *draft, const struct fde *fde, uint64_t address)
{
    const struct arch *arch = draft->space->arch;
    struct row *row = &draft->row;
    struct cursor fault;

    if (!cfi_find_row(arch, fde, address, row, &fault)) {
        set_malformed(draft, &fault);
    } else if ((row->columns & column_bit(row->return_column)) &&
               row->rules[row->return_column].kind == RULE_UNDEFINED) {
        draft_set_stop(draft, UNWINDIFF_STOP_ROOT, "");
    } else if (row->cfa.kind == RULE_UNDEFINED) {
        fault = cfi_section_part(fde->section, fde->instructions, fde->instructions_end);
        cursor_fail(&fault, "the CFA has no rule");
        set_malformed(draft, &fault);
    } else {
        shorten_expressions(arch, row, fde->section);
        draft->plan->has_rules = true;
        draft->plan->method = UNWINDIFF_METHOD_CFI;
        draft->plan->section = fde->section;
        draft->plan->sp_from_cfa = arch->default_row.sp_from_cfa;
    }
}

static void draft_from_file(struct draft *draft)
{
    struct unwindiff_space *space = draft->space;
    const struct mapping *mapping = draft->mapping;
    uint64_t address = arch_word(space->arch, draft->address - mapping->bias);
    struct cursor damage;
    enum cfi_search search = CFI_FOUND;

    if (!object_file_holds_fde(mapping->file, &space->fde, address))
        search = object_file_find_fde(mapping->file, address, &space->fde, &damage);
    draft->coverage = search == CFI_FOUND ? TABLES_HAVE_FUNCTION : TABLES_LACK_FUNCTION;
    draft->function_start = space->fde.start;
    if (search == CFI_FOUND)
        draft_from_fde(draft, &space->fde, address);
    else if (search == CFI_DAMAGED)
        set_malformed(draft, &damage);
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
