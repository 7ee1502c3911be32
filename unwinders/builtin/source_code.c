/* What the instructions show: a signal trampoline, a stub, the entry point, or a function's way out. */
#include "unwinders/builtin/code_walk.h"
#include "unwinders/builtin/function_entry.h"
#include "unwinders/builtin/outermost.h"
#include "unwinders/builtin/signal_frame.h"
#include "unwinders/builtin/sources.h"

static void draft_signal_frame(struct draft *draft, const struct shape_match *match)
{
    signal_frame_row(draft->space, match, &draft->row);
    draft_set_method(draft, UNWINDIFF_METHOD_SIGNAL_FRAME);
}

bool draft_from_signal_frame(struct draft *draft)
{
    const struct shape_match *trampoline = draft->trampoline;
    struct shape_match match;

    if (draft->plan->key == KEY_INTERRUPTED && code_match_shape(&draft->code, draft->pc, true, &match))
        trampoline = &match;
    if (!trampoline || (draft->plan->has_rules && signal_frame_agrees(draft->space, trampoline, &draft->row)))
        return false;
    draft_signal_frame(draft, trampoline);
    return true;
}

static struct code_path walk_code(const struct draft *draft, struct row *row)
{
    return code_walk(draft->space, &draft->code, draft_pc_with_mode(draft), draft->plan->key & KEY_RETURN,
                     row);
}

bool draft_from_code(struct draft *draft)
{
    struct row row;

    if (walk_code(draft, &row).ending == ENDING_NONE)
        return false;
    draft->row = row;
    draft_set_method(draft, UNWINDIFF_METHOD_CODE);
    return true;
}

static bool rules_agree(const struct rule *one, const struct rule *other)
{
    return one->kind == other->kind && one->base == other->base && one->offset == other->offset;
}

static bool rows_agree(const struct row *one, const struct row *other)
{
    if (one->columns != other->columns || !rules_agree(&one->cfa, &other->cfa))
        return false;
    for (uint64_t left = one->columns; left; left &= left - 1)
        if (!rules_agree(&one->rules[__builtin_ctzll(left)], &other->rules[__builtin_ctzll(left)]))
            return false;
    return true;
}

static bool walk_from_entry(const struct draft *draft, struct row *row)
{
    return row_from_symbol(draft->space, &draft->code, draft->address, draft->pc, row);
}

bool draft_outside_body(struct draft *draft)
{
    struct row row;
    struct code_path path = walk_code(draft, &row);
    /* An indirect jump before which nothing is popped may as well be a switch or a computed goto. */
    bool is_sure = path.ending > ENDING_JUMP ||
                   (path.ending == ENDING_JUMP && row.columns & column_bit(row.return_column));
    struct row by_prologue;

    if ((!is_sure && !walk_from_entry(draft, &row)) || rows_agree(&row, &draft->row))
        return false;
    /* A path to a call has trusted the table there, which may be wrong for the body and yet right here. */
    if (path.crosses_call && walk_from_entry(draft, &by_prologue) && rows_agree(&by_prologue, &draft->row))
        return false;
    draft->row = row;
    draft_set_method(draft, UNWINDIFF_METHOD_CODE);
    return true;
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

bool draft_from_entry_stub(struct draft *draft)
{
    const struct mapping *mapping = draft->mapping;
    bool is_root = draft->coverage == TABLES_HAVE_FUNCTION ? entry_starts_process(&draft->code, mapping)
                                                           : is_in_entry_stub_without_cfi(draft);

    if (is_root)
        draft_set_stop(draft, UNWINDIFF_STOP_ROOT, "");
    return is_root;
}

bool draft_from_goroutine_exit(struct draft *draft)
{
    bool is_root = looks_like_goroutine_exit(&draft->code, draft->address, draft->pc);

    if (is_root)
        draft_set_stop(draft, UNWINDIFF_STOP_ROOT, "");
    return is_root;
}

static bool loses_register(const struct row *row)
{
    for (uint64_t left = row->columns; left; left &= left - 1)
        if (row->rules[__builtin_ctzll(left)].kind == RULE_UNDEFINED)
            return true;
    return false;
}

static bool has_fde(const struct draft *draft)
{
    const struct mapping *mapping = draft->code.mapping;
    struct fde fde = {0};
    struct cursor damage;

    return mapping &&
           object_file_find_fde(mapping->file, arch_word(draft->space->arch, draft->address - mapping->bias),
                                &fde, &damage) == CFI_FOUND;
}

/* An indirect jump after the frame has been given back is no switch. */
static bool ends_in_tail_call(const struct draft *draft, const struct code_path *ahead)
{
    return ahead->ending == ENDING_JUMP && !ahead->crosses_call &&
           draft->row.cfa.offset > arch_pushed_by_call(draft->space->arch);
}

/* Fills in the row by what the function has done, if that is better evidence than the path ahead. */
static bool prefers_prologue(const struct draft *draft, const struct code_path *ahead, struct row *row)
{
    bool is_weak = ahead->ending <= ENDING_JUMP || ahead->may_have_strayed ||
                   (ahead->ending == ENDING_RETURN && loses_register(&draft->row));

    /* Where there is an FDE, it has already said what the function has done. */
    if (is_weak && !ends_in_tail_call(draft, ahead) && !has_fde(draft))
        return walk_from_entry(draft, row) ||
               row_from_prologue(draft->space, &draft->code, draft->address, draft_pc_with_mode(draft), row);
    /* A path ahead trusts EHABI at its first call, and most C functions have no true entry there. */
    return draft->space->arch->has_ehabi && (is_weak || ahead->crosses_call || draft->address != draft->pc) &&
           walk_from_entry(draft, row);
}

void draft_by_code(struct draft *draft)
{
    const struct code_view *code = &draft->code;
    bool is_exact = draft->address == draft->pc;
    struct shape_match match;

    draft->plan->has_return = true; /* as a stub has, in effect */
    if (is_exact && code_match_shape(code, draft->pc, true, &match)) {
        draft_signal_frame(draft, &match);
        return;
    }

    bool has_shape = is_exact && code_match_shape(code, draft->pc, false, &match);

    if (has_shape && match.shape->kind == SHAPE_PLT) {
        row_in_stub(draft->space, &match, &draft->row);
        draft_set_method(draft, UNWINDIFF_METHOD_PLT);
        return;
    }

    struct code_path path = walk_code(draft, &draft->row);
    struct row by_prologue;

    bool starts_thread =
        !is_exact && path.ending == ENDING_NONE && looks_like_thread_start(code, draft->pc + draft->mode);

    draft->plan->has_return = path.ending > ENDING_JUMP;
    if (!starts_thread && !has_shape && prefers_prologue(draft, &path, &by_prologue)) {
        draft->row = by_prologue;
        /* The path from the entry is not known to be the one that ran, so it may overrule no row. */
        path = (struct code_path){.ending = ENDING_RETURN, .crosses_call = true};
    }

    enum walk_ending ending = path.ending;

    if (ending == ENDING_NONE)
        draft_set_stop(draft, UNWINDIFF_STOP_NO_CFI, "");
    else if (has_shape)
        draft_set_method(draft, UNWINDIFF_METHOD_THUNK);
    else
        draft_set_method(draft,
                         ending == ENDING_PLT && is_exact ? UNWINDIFF_METHOD_PLT : UNWINDIFF_METHOD_CODE);

    draft->plan->crosses_call = path.crosses_call;
    draft->plan->stored_words = path.stored_words;
    draft->plan->untouched = path.untouched;
    draft->plan->starts_thread = starts_thread;
}

/*
 * The code after a call counts on what the call has yet to store, as the helper of an outlined prologue has.
 */
static bool drop_unwritten_slots(struct walk *walk, const struct plan *plan, const struct frame_state *frame,
                                 struct frame_state *caller)
{
    if (frame->kind != UNWINDIFF_KIND_RETURN || plan->cfa.base != walk->space->roles.sp)
        return true;

    uint64_t unwritten =
        space_plan(walk->space, frame->callee_pc, KEY_BY_CODE | frame->callee_key)->stored_words;

    for (const struct rule *rule = plan->rules; unwritten && rule < plan->rules + plan->rule_count; rule++) {
        uint64_t word = (uint64_t)(plan->cfa.offset + rule->offset) / walk->space->arch->word_size;

        if (rule->kind != RULE_OFFSET || word >= 64 || !(unwritten >> word & 1))
            continue;
        if (rule->column == plan->return_column)
            return walk_fail(walk, UNWINDIFF_STOP_NO_CFI, "");
        caller->registers.known &= ~register_bit(rule->column);
    }
    return true;
}

bool step_by_code(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    const struct plan *plan = plan_by_code(walk, callee);
    /* A call that left the link register alone went to millicode, which may yet change SP and the frame. */
    bool awaits_millicode =
        callee->kind == UNWINDIFF_KIND_RETURN && registers_has(&callee->registers, walk->space->roles.link);

    if (!plan->has_rules || awaits_millicode)
        return walk_fail(walk, UNWINDIFF_STOP_NO_CFI, "");
    if (!step_by_plan(walk, plan, callee, caller) || !drop_unwritten_slots(walk, plan, callee, caller))
        return false;
    return frame_is_believable(caller) || (plan->method != UNWINDIFF_METHOD_CODE && caller->plan->is_code) ||
           walk_fail(walk, UNWINDIFF_STOP_NO_CFI, "");
}

bool step_from_thread_start(struct walk *walk, const struct frame_state *callee,
                            __attribute__((unused)) struct frame_state *caller)
{
    unsigned frame_pointer = walk->space->roles.frame_pointer;

    if (plan_by_code(walk, callee)->starts_thread && registers_has(&callee->registers, frame_pointer) &&
        callee->registers.value[frame_pointer] == 0)
        walk_fail(walk, UNWINDIFF_STOP_ROOT, "");
    return false;
}
