#include "harness/check/shortfall.h"

#include <dwarf.h>

#include "harness/check/frame_chain.h"
#include "harness/check/judge/ending.h"

#define NO_MODULE "[none]"
/* `perf inject --jit` makes thousands of files, each too light to be worth a line. */
#define JITTED_MODULES "[jitted]"
/* A CFA is this near to the slot that holds it, if the stack was only realigned or took a signal. */
#define SAME_STACK_DISTANCE (32 << 10)

/* What a walk along the answer shows, up to its last frame that is code. */
struct course {
    size_t count;
    const struct module *module; /* of that frame */
    bool changes_stack;
    bool outgrows_any_dump;
};

static const struct module *module_of(const struct sample *sample, const struct frame *frame)
{
    return address_space_find(sample->space, frame_lookup_address(frame));
}

static bool loads_cfa(const struct row *row)
{
    for (size_t i = 0; row && i < row->cfa.operation_count; i++)
        if (row->cfa.operations[i].code == DW_OP_deref)
            return true;
    return false;
}

/* Code that switches stacks leaves the address of the old one on the new one, and its CFI loads that. */
static bool has_left_stack(const struct walk *walk)
{
    if (!loads_cfa(walk->row) || walk->slot_count == 0 || walk->slots[0].value.lost)
        return false;
    if (!walk->cfa.lost)
        return walk->cfa.bits - walk->slots[0].address > SAME_STACK_DISTANCE;
    return walk->slot_count > 1 && walk->slots[1].address - walk->slots[0].address > SAME_STACK_DISTANCE;
}

static bool reads_past_any_dump(const struct walk *walk)
{
    for (size_t i = 0; i < walk->slot_count; i++)
        if (walk->slots[i].value.lost == CAUSE_DUMP_LIMIT &&
            walk->slots[i].address - walk->setting->sample->snapshot.ranges[0].address >= LARGEST_DUMP)
            return true;
    return false;
}

static size_t count_code_frames(const struct sample *sample, const struct stack *answer)
{
    size_t count = answer->count;

    while (count > 1 && !module_of(sample, &answer->frames[count - 1]))
        count--;
    return count;
}

static struct course follow(struct rows *rows, unsigned tables, const struct sample *sample,
                            const struct stack *answer)
{
    struct walk_setting setting = {
        .rows = rows, .tables = tables, .sample = sample, .reference = answer, .answer = answer};
    struct course course = {.count = count_code_frames(sample, answer)};
    struct walk walk;

    course.module = module_of(sample, &answer->frames[course.count - 1]);
    for (walk_start(&walk, &setting); walk.frame < course.count;) {
        const struct frame *frame = &answer->frames[walk.frame];

        /* An unwinder may cross a signal frame that has no CFI, from an alternate stack. */
        if (walk.frame && frame->kind == FRAME_INTERRUPTED && frame->has_sp && frame[-1].has_sp)
            course.changes_stack |= frame->sp - frame[-1].sp > SAME_STACK_DISTANCE;
        walk_step(&walk);
        course.changes_stack |= has_left_stack(&walk);
    }
    course.outgrows_any_dump = reads_past_any_dump(&walk);
    return course;
}

static const char *name_of(const struct module *module)
{
    if (!module)
        return NO_MODULE;
    return module_is_jitted(module) ? JITTED_MODULES : module_short_name(module);
}

/* Go keeps none in 32-bit code, nor where the ABI has a back chain instead. */
static bool has_go_frame_pointers(const struct arch *arch, const struct module *module)
{
    return module && arch->word_size == 8 && arch->frame_chain.holder && !arch->frame_chain.is_back_chain &&
           module_has_go(module);
}

static struct shortfall explain(const struct sample *sample, const struct stack *answer,
                                const struct ending *ending, const struct course *course)
{
    /* Where the unwinder has gone on through garbage, the last frame that is code is where it went wrong. */
    const struct module *module = ending->module ?: course->module;
    enum cause cause = ending->module ? ending->cause : CAUSE_UNKNOWN;
    struct shortfall shortfall = {.module = name_of(module)};
    bool lacks_memory = cause == CAUSE_DUMP_LIMIT || cause == CAUSE_RED_ZONE || cause == CAUSE_UNKNOWN;

    if (cause == CAUSE_NO_CFI && module_is_jitted(module))
        cause = CAUSE_JIT;
    shortfall.cause = course->changes_stack && lacks_memory ? SHORTFALL_OTHER_STACK : cause_name(cause);
    if (cause == CAUSE_DUMP_LIMIT && !course->changes_stack) {
        /* The kernel also ends a dump at the first page that was never touched, as in a large buffer. */
        bool is_hopeless = course->outgrows_any_dump ||
                           (ending->dump_is_full && sample->requested_stack_size >= LARGEST_DUMP - 1024);

        shortfall.is_helped_by[REMEDY_ADD_FRAME_POINTERS] = is_hopeless;
        shortfall.is_helped_by[REMEDY_LARGER_DUMP] = !is_hopeless && ending->dump_is_full;
    }
    if (frame_chain_goes_further(sample, answer, course->count, course->changes_stack)) {
        shortfall.is_helped_by[REMEDY_USE_FRAME_POINTERS] = true;
        shortfall.is_helped_by[REMEDY_ADD_FRAME_POINTERS] = false;
    } else if (has_go_frame_pointers(sample->arch, course->module)) {
        /* Go's records are on the goroutine's stack, which the dump of a call into C does not show. */
        shortfall.is_helped_by[REMEDY_USE_GO_FRAME_POINTERS] = true;
    }
    return shortfall;
}

/* A process has no mappings until perf has seen it exec, and no stack while it does so. */
static struct shortfall without_mapping(const struct sample *sample)
{
    bool is_starting = sample->space->modules->len == 0 || sample->snapshot.ranges[0].size == 0;

    return (struct shortfall){.cause = is_starting ? SHORTFALL_BEFORE_EXEC : SHORTFALL_NO_MAPPING,
                              .module = NO_MODULE};
}

struct shortfall find_shortfall(struct rows *rows, unsigned tables, const struct sample *sample,
                                const struct stack *answer)
{
    if (!answer || answer->status == STACK_UNSUPPORTED)
        return (struct shortfall){.cause = outcome_name(OUTCOME_UNSUPPORTED), .module = NO_MODULE};

    const struct module *innermost =
        address_space_find(sample->space, sample->snapshot.registers.value[arch_pc(sample->arch)]);
    bool has_failed = answer->status == STACK_CRASH || answer->status == STACK_TIMEOUT;

    if (!innermost && !has_failed && count_code_frames(sample, answer) <= 1)
        return without_mapping(sample);
    if (answer->status == STACK_UNASKED)
        return (struct shortfall){.cause = outcome_name(OUTCOME_UNASKED), .module = NO_MODULE};
    if (answer->count == 0)
        return (struct shortfall){.cause = cause_name(CAUSE_UNWINDER), .module = name_of(innermost)};

    struct ending ending = find_ending(rows, tables, sample, answer);

    if (!ending.cause)
        return (struct shortfall){0};

    struct course course = follow(rows, tables, sample, answer);

    course.changes_stack |= ending.changes_stack;
    return explain(sample, answer, &ending, &course);
}
