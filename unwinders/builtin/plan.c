#include "unwinders/builtin/plan.h"

#include "unwinders/builtin/code_walk.h"
#include "unwinders/builtin/epilogue.h"
#include "unwinders/builtin/outermost.h"
#include "unwinders/builtin/shortcut.h"
#include "unwinders/builtin/signal_frame.h"

/* How far before a pc the instructions that set up a frame pointer are looked for. */
#define PROLOGUE_REACH 4096

struct draft {
    struct unwindiff_space *space;
    uint64_t pc;
    uint64_t address; /* within the instruction whose row applies */
    const struct mapping *mapping;
    struct code_view code;
    struct row row; /* only if the plan has rules */
    bool is_for_whole_row;
    struct plan *plan; /* without room for its rules */
};

static void set_stop(struct draft *draft, enum unwindiff_stop stop, const char *detail)
{
    size_t size = strlen(detail) + 1;
    char *copy = size > 1 ? plan_cache_allocate(&draft->space->cache, size) : NULL;

    draft->plan->has_rules = false;
    draft->plan->stop = stop;
    draft->plan->detail = copy ? memcpy(copy, detail, size) : "";
}

static void set_malformed(struct draft *draft, const struct cursor *fault)
{
    char detail[DETAIL_SIZE];

    describe_fault(*fault, detail, sizeof detail);
    set_stop(draft, UNWINDIFF_STOP_MALFORMED_CFI, detail);
}

static void set_method(struct draft *draft, enum unwindiff_method method)
{
    draft->plan->has_rules = true;
    draft->plan->method = method;
}

static void draft_signal_frame(struct draft *draft, const struct shape_match *match)
{
    signal_frame_row(draft->space, match, &draft->row);
    set_method(draft, UNWINDIFF_METHOD_SIGNAL_FRAME);
}

/* Without a rule for SP the CFA is the caller's SP, and a callee's slots cannot lie above that. */
static bool saves_return_above_cfa(const struct draft *draft)
{
    const struct row *row = &draft->row;
    const struct rule *rule = &row->rules[row->return_column];

    return (row->columns & column_bit(row->return_column)) && rule->kind == RULE_OFFSET &&
           rule->offset >= 0 && !(row->columns & column_bit(draft->space->roles.sp)) && !row->is_signal_frame;
}

/* A return address that is still needed cannot lie where a callee or a signal would overwrite it. */
static bool saves_return_below_sp(const struct draft *draft)
{
    const struct unwindiff_space *space = draft->space;
    const struct row *row = &draft->row;
    const struct rule *rule = &row->rules[row->return_column];

    if (draft->plan->key == KEY_INTERRUPTED && (space->arch->red_zone || space->roles.link != NO_REGISTER))
        return false;
    return (row->columns & column_bit(row->return_column)) && rule->kind == RULE_OFFSET &&
           row->cfa.kind == RULE_REGISTER && row->cfa.base == space->roles.sp &&
           (int64_t)((uint64_t)row->cfa.offset + rule->offset) < 0;
}

static struct code_path walk_code(const struct draft *draft, struct row *row)
{
    return code_walk(draft->space, &draft->code, draft->pc, draft->plan->key & KEY_RETURN, row);
}

/* Returns false, and leaves the row alone, if the code does not lead to a return. */
static bool replace_row_by_code(struct draft *draft)
{
    struct row row;

    if (walk_code(draft, &row).ending == ENDING_NONE)
        return false;
    draft->row = row;
    set_method(draft, UNWINDIFF_METHOD_CODE);
    return true;
}

/* Where the CFA rests on SP, it is known now which slots lie below it. Returns whether any does. */
static bool drop_popped_rules(struct draft *draft)
{
    struct row *row = &draft->row;
    bool has_slot_below_sp = false;

    if (row->cfa.kind != RULE_REGISTER || row->cfa.base != draft->space->roles.sp || row->cfa.offset < 0)
        return false;
    for (uint64_t left = row->columns; left; left &= left - 1) {
        const struct rule *rule = &row->rules[__builtin_ctzll(left)];

        if (rule->kind != RULE_OFFSET || rule->offset >= -row->cfa.offset)
            continue;
        has_slot_below_sp = true;
        if (find_restoration(draft->space, draft->pc, rule, row->deepest_offset) == RESTORED) {
            row->columns &= ~column_bit(rule->column);
            set_method(draft, UNWINDIFF_METHOD_EPILOGUE);
        }
    }
    return has_slot_below_sp;
}

static void draft_from_row(struct draft *draft, const struct cfi_section *section)
{
    bool is_impossible = saves_return_above_cfa(draft) || saves_return_below_sp(draft);

    if (is_impossible && !draft->space->strict && replace_row_by_code(draft))
        return;
    shorten_expressions(&draft->row, section);
    set_method(draft, UNWINDIFF_METHOD_CFI);
    draft->plan->section = section;
    if (draft->plan->key == KEY_INTERRUPTED && !draft->row.is_signal_frame)
        draft->is_for_whole_row = !drop_popped_rules(draft) && !is_impossible;
}

static void draft_from_fde(struct draft *draft, const struct fde *fde)
{
    struct unwindiff_space *space = draft->space;
    const struct mapping *mapping = draft->mapping;
    struct row *row = &draft->row;
    struct cursor fault;

    if (!space->strict && fde->start == mapping->file->image.entry &&
        entry_starts_process(&draft->code, mapping)) {
        set_stop(draft, UNWINDIFF_STOP_ROOT, "");
        return;
    }
    if (!cfi_find_row(space->arch, fde, arch_word(space->arch, draft->address - mapping->bias), row,
                      &fault)) {
        set_malformed(draft, &fault);
    } else if ((row->columns & column_bit(row->return_column)) &&
               row->rules[row->return_column].kind == RULE_UNDEFINED) {
        set_stop(draft, UNWINDIFF_STOP_ROOT, "");
    } else if (row->cfa.kind == RULE_UNDEFINED) {
        fault = cfi_section_part(fde->section, fde->instructions, fde->instructions_end);
        cursor_fail(&fault, "the CFA has no rule");
        set_malformed(draft, &fault);
    } else {
        draft_from_row(draft, fde->section);
    }
}

/* The stub may end with a call that does not return, so the code after it need not be a part of it. */
static bool is_in_entry_stub_without_cfi(struct draft *draft)
{
    struct object_file *file = draft->mapping->file;
    struct cursor damage;

    if (!file->is_elf || !is_in_entry_stub(&draft->code, draft->mapping, draft->address) ||
        object_file_find_fde(file, file->image.entry, &draft->space->fde, &damage) == CFI_FOUND)
        return false;
    return draft->plan->key == KEY_RETURN || walk_code(draft, &draft->row).ending <= ENDING_JUMP;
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
    if (search == CFI_FOUND)
        draft_from_fde(draft, &space->fde);
    else if (!space->strict && is_in_entry_stub_without_cfi(draft))
        set_stop(draft, UNWINDIFF_STOP_ROOT, "");
    else if (search == CFI_DAMAGED)
        set_malformed(draft, &damage);
    else
        set_stop(draft, mapping->file->is_elf ? UNWINDIFF_STOP_NO_CFI : UNWINDIFF_STOP_JIT, "");
}

static void draft_by_cfi(struct draft *draft)
{
    const struct mapping *mapping = draft->mapping;

    if (mapping->kind == UNWINDIFF_MAPPING_ANONYMOUS)
        set_stop(draft, UNWINDIFF_STOP_JIT, "");
    else if (mapping->kind == UNWINDIFF_MAPPING_MISSING)
        set_stop(draft, UNWINDIFF_STOP_MISSING_MODULE, "");
    else if (mapping->file->state == FILE_UNREADABLE)
        set_stop(draft, UNWINDIFF_STOP_MISSING_MODULE, mapping->file->problem);
    else if (mapping->file->state == FILE_MALFORMED)
        set_stop(draft, UNWINDIFF_STOP_MALFORMED_ELF, mapping->file->problem);
    else
        draft_from_file(draft);
}

static bool has_sound_signal_row(const struct draft *draft, const struct shape_match *trampoline)
{
    return draft->plan->has_rules && signal_frame_agrees(draft->space, trampoline, &draft->row);
}

static void draft_interrupted(struct draft *draft)
{
    struct shape_match match;

    draft_by_cfi(draft);
    if (!draft->space->strict && !draft->is_for_whole_row &&
        code_match_shape(&draft->code, draft->pc, true, &match) && !has_sound_signal_row(draft, &match))
        draft_signal_frame(draft, &match);
}

static void draft_return(struct draft *draft, const struct shape_match *trampoline)
{
    const struct code_pattern *calls = draft->space->frames->calls;
    const struct code_pattern *call = code_pattern_before(&draft->code, calls, draft->pc);
    struct plan *plan = draft->plan;
    struct instruction_effect effect;

    draft_by_cfi(draft);
    plan->is_trampoline = trampoline || (plan->has_rules && draft->row.is_signal_frame && !call);
    plan->is_plausible = call || plan->is_trampoline || !calls || !draft->code.size;
    if (call && code_read_effect(&draft->code, draft->pc - call->size, &effect) && effect.displacement &&
        effect.flow == FLOW_CALL)
        plan->call_target = arch_word(draft->space->arch, draft->pc - call->size + effect.displacement);
    if (!trampoline || has_sound_signal_row(draft, trampoline))
        return;
    /* Any row that was found belongs to whatever comes before the trampoline. */

    if (!draft->space->strict)
        draft_signal_frame(draft, trampoline);
    else if (!plan->has_rules || !draft->row.is_signal_frame)
        set_stop(draft, UNWINDIFF_STOP_NO_CFI, "");
}

static void draft_by_code(struct draft *draft)
{
    const struct code_view *code = &draft->code;
    bool is_exact = draft->address == draft->pc;
    struct shape_match match;

    if (is_exact && code_match_shape(code, draft->pc, true, &match)) {
        draft_signal_frame(draft, &match);
        return;
    }

    bool has_shape = is_exact && code_match_shape(code, draft->pc, false, &match);

    if (has_shape && match.shape->kind == SHAPE_PLT) {
        row_at_entry(draft->space, match.pushed, &draft->row);
        set_method(draft, UNWINDIFF_METHOD_PLT);
        return;
    }

    struct code_path path = walk_code(draft, &draft->row);
    enum walk_ending ending = path.ending;

    if (ending == ENDING_NONE)
        set_stop(draft, UNWINDIFF_STOP_NO_CFI, "");
    else if (has_shape)
        set_method(draft, UNWINDIFF_METHOD_THUNK);
    else
        set_method(draft, ending == ENDING_PLT && is_exact ? UNWINDIFF_METHOD_PLT : UNWINDIFF_METHOD_CODE);
    draft->plan->is_doubtful = ending == ENDING_JUMP;
    draft->plan->crosses_call = path.crosses_call;
    draft->plan->stored_words = path.stored_words;
    draft->plan->starts_thread =
        !is_exact && ending == ENDING_NONE && looks_like_thread_start(code, draft->pc);
}

static const struct plan *finish(struct draft *draft)
{
    static const struct plan out_of_memory = {
        .is_code = true, .stop = UNWINDIFF_STOP_OUT_OF_MEMORY, .detail = ""};
    struct unwindiff_space *space = draft->space;
    const struct row *row = &draft->row;
    uint64_t columns = draft->plan->has_rules ? row->columns : 0;
    struct plan *plan = plan_cache_allocate(&space->cache, sizeof *plan + __builtin_popcountll(columns) *
                                                                              sizeof(struct rule));

    if (!plan)
        return &out_of_memory;
    *plan = *draft->plan;
    if (plan->has_rules) {
        plan->cfa = row->cfa;
        plan->columns = columns;
        plan->return_column = row->return_column;
        plan->is_signal_frame = row->is_signal_frame;
        plan->is_return_signed = row->is_return_signed;
        plan->deepest_offset = row->deepest_offset;
        plan->bias = draft->mapping->bias;
        for (; columns; columns &= columns - 1)
            plan->rules[plan->rule_count++] = row->rules[__builtin_ctzll(columns)];
        plan->shortcut = shortcut_of(&space->roles, plan);
    } else if (plan->stop == UNWINDIFF_STOP_ROOT) {
        plan->shortcut.kind = SHORTCUT_ROOT;
    }
    plan_cache_add(&space->cache, draft->pc, plan);
    return plan;
}

static void extend_to_row(struct draft *draft)
{
    const struct mapping *mapping = draft->mapping;
    uint64_t start = draft->row.start + mapping->bias, end = draft->row.end + mapping->bias;

    draft->plan->start = start > mapping->start && start <= draft->pc ? start : mapping->start;
    draft->plan->size = (end < mapping->end && end > draft->pc ? end : mapping->end) - draft->plan->start;
}

static void look_at(struct draft *draft, uint64_t address)
{
    draft->address = address;
    draft->mapping = space_mapping_at(draft->space, address);
    draft->code = code_view_of(draft->space, draft->mapping);
}

const struct plan *plan_compile(struct unwindiff_space *space, uint64_t pc, unsigned key)
{
    static const struct plan not_code = {.stop = UNWINDIFF_STOP_NOT_CODE, .detail = ""};
    struct plan header = {.key = key, .is_code = true, .detail = ""};
    struct draft draft; /* its row is not zeroed */
    struct shape_match match;

    draft.space = space;
    draft.pc = pc;
    draft.plan = &header;
    draft.is_for_whole_row = false;
    draft.row.is_signal_frame = false;
    look_at(&draft, pc);

    bool is_trampoline =
        key == KEY_RETURN && code_match_shape(&draft.code, pc, true, &match) && match.is_at_start;

    /* A call may be the last instruction of its function, so the row for a return address is the call's. */
    if ((key & KEY_RETURN) && !(is_trampoline && pc == draft.mapping->start))
        look_at(&draft, pc - 1);
    if (!draft.mapping)
        return &not_code;
    if (key & KEY_BY_CODE)
        draft_by_code(&draft);
    else if (key == KEY_RETURN)
        draft_return(&draft, is_trampoline ? &match : NULL);
    else
        draft_interrupted(&draft);
    if (header.stop == UNWINDIFF_STOP_NO_CFI && !header.has_rules && !space->strict && !(key & KEY_BY_CODE))
        header.keeps_frame_pointer =
            code_pattern_near(&draft.code, space->frames->record.set_up, pc, PROLOGUE_REACH);

    if (draft.is_for_whole_row && header.has_rules)
        extend_to_row(&draft);
    return finish(&draft);
}

const struct rule *plan_rule(const struct plan *plan, unsigned column)
{
    if (!(plan->columns & column_bit(column)))
        return NULL;
    const struct rule *rule = plan->rules + plan->rule_count - 1;

    while (rule->column != column)
        rule--;
    return rule;
}
