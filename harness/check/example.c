#include "harness/check/example.h"

#include <inttypes.h>

#include "harness/results/frame_json.h"
#include "harness/system/text.h"

/* How many frames an example shows before the blamed one, and after the one that differs. */
#define CONTEXT_FRAMES 2
#define MAX_EXAMPLE_FRAMES 12

static void append_mismatch(GString *text, const struct walk_setting *setting, const struct verdict *verdict)
{
    const struct arch *arch = setting->sample->arch;
    const struct frame *claimed = &setting->answer->frames[verdict->frame];
    const struct frame *wanted = &setting->reference->frames[verdict->frame];
    const char *name = arch_register_by_number(arch, verdict->number)->name;
    uint64_t claimed_bits = claimed->pc, wanted_bits = wanted->pc;

    if (verdict->number == arch_sp(arch)) {
        claimed_bits = claimed->sp;
        wanted_bits = wanted->sp;
    } else if (verdict->number != arch_pc(arch)) {
        claimed_bits = claimed->registers.value[verdict->number];
        wanted_bits = wanted->registers.value[verdict->number];
    }
    g_string_append_printf(text, "gives %s = 0x%" PRIx64 " in frame %u, where %s has 0x%" PRIx64, name,
                           claimed_bits, verdict->frame, setting->reference_is_true ? "execution" : "GDB",
                           wanted_bits);
}

static void append_symptom(GString *text, const struct walk_setting *setting, const struct verdict *verdict)
{
    const struct stack *answer = setting->answer;

    if (outcome_is_fatal(verdict->outcome))
        g_string_append_printf(text, "%s: %s", verdict->outcome == OUTCOME_CRASH ? "crashed" : "hung",
                               *answer->detail ? answer->detail : "it gave no answer");
    else if (verdict->outcome == OUTCOME_SHORT)
        g_string_append_printf(text, "stops (%s) after %zu of %zu frames", answer->stop, answer->count,
                               setting->reference->count);
    else if (verdict->outcome == OUTCOME_EXTRA)
        g_string_append_printf(text, "goes on for %zu frames past the root", answer->count - verdict->frame);
    else
        append_mismatch(text, setting, verdict);
}

/* Each goes on from the name of the blamed function. */
static const char *reason_text(const struct verdict *verdict)
{
    if (verdict->overrules_row)
        return "has code that the unwinder trusts over its CFI, and only execution could tell which is right";
    switch (verdict->reason) {
    case CAUSE_BAD_CFI:
        return "has CFI that gives the wrong caller, even from the true registers";
    case CAUSE_NO_CFI:
        return "has no CFI";
    case CAUSE_JIT:
        return "is in anonymous memory, which has no CFI";
    case CAUSE_DUMP_LIMIT:
        return "needs memory past the copied stack, or a register that was not sampled";
    case CAUSE_POPPED_SLOT:
        return "is in an epilogue whose CFI names a slot already below SP, which perf does not copy";
    case CAUSE_RED_ZONE:
        return "keeps a live value below SP, which perf does not copy";
    case CAUSE_OUTSIDE_BODY:
        return "is in a prologue or an epilogue, and its EHABI table can describe only its body";
    case CAUSE_NO_FRAME_POINTER:
        return "keeps no frame pointer at this instruction";
    case CAUSE_MISSING_MODULE:
        return "is in a file that is missing, or is another build";
    default:
        return "has CFI that disagrees with GDB, and only execution could tell which is right";
    }
}

static char *sentence(const struct walk_setting *setting, const struct verdict *verdict, const char *unwinder)
{
    struct place place = blamed_place(setting, verdict);
    g_autofree char *function = place_function(&place);
    g_autofree char *where =
        g_strdup_printf("%s in %s (frame %u)", function, place.module_name, verdict->blamed_frame);
    GString *text = g_string_new(NULL);

    if (setting->answer) {
        g_string_append_printf(text, "%s ", unwinder);
        append_symptom(text, setting, verdict);
        g_string_append(text, outcome_is_fatal(verdict->outcome) ? "" : ": ");
    }
    if (outcome_is_fatal(verdict->outcome))
        g_string_append_printf(text, ", at %s%s%s", where, verdict->reason ? ", which " : "",
                               verdict->reason ? reason_text(verdict) : "");
    else if (verdict->cause == CAUSE_UNWINDER && verdict->outcome == OUTCOME_EXTRA)
        g_string_append_printf(text, "the CFI of %s marks it as the root", where);
    else if (verdict->cause == CAUSE_UNWINDER && verdict->reason)
        g_string_append_printf(text, "the CFI of %s says that this register is undefined", where);
    else if (verdict->cause == CAUSE_UNWINDER)
        g_string_append_printf(text, "the CFI of %s and the sample hold the right answer", where);
    else if (!verdict->reason)
        g_string_append_printf(text, "%s saved that value outside the sample, so its CFI cannot be checked",
                               where);
    else
        g_string_append_printf(text, "%s %s", where, reason_text(verdict));
    g_string_append(text, verdict->cause == CAUSE_GUESS ? ", so it should have stopped and said so." : ".");
    return g_string_free(text, FALSE);
}

struct example *example_of_step(const struct walk_setting *setting, const struct verdict *verdict)
{
    struct example *example = part_new(&example_schema);
    struct walk walk = {0};

    if (verdict->blamed_frame < setting->reference->count)
        walk_to(&walk, setting, verdict->blamed_frame + 1);
    example->blamed_frame = verdict->blamed_frame;
    example->offset = blamed_place(setting, verdict).offset;
    example->row = walk.row ? row_describe(walk.row, setting->sample->arch) : NULL;
    for (const struct slot *slot = walk.slots; slot < walk.slots + walk.slot_count; slot++) {
        struct example_slot *shown = parts_add_new(&example->slots, &example_slot_schema);

        shown->name = g_strdup(slot->name);
        shown->address = slot->address;
        shown->value = (struct optional){!slot->value.lost, slot->value.bits};
    }
    return example;
}

static void add_stack(struct example *example, const struct sample *sample, const char *name,
                      const struct stack *stack, const struct verdict *verdict)
{
    struct example_stack *shown = parts_add_new(&example->stacks, &example_stack_schema);
    size_t end = verdict->frame + CONTEXT_FRAMES + 1;
    size_t first = MAX(verdict->blamed_frame, CONTEXT_FRAMES) - CONTEXT_FRAMES;

    shown->name = part_text(name);
    shown->stop = part_text(stack->stop);
    shown->depth = stack->count;
    shown->first = MAX(first + MAX_EXAMPLE_FRAMES, end) - MAX_EXAMPLE_FRAMES;
    shown->frames = json_array();
    for (size_t i = shown->first; i < MIN(end, stack->count); i++)
        json_array_append_new(shown->frames,
                              frame_json(sample, &stack->frames[i],
                                         verdict->outcome == OUTCOME_WRONG_REGISTER && i == verdict->frame));
}

struct example *example_create(const struct walk_setting *setting, const struct verdict *verdict,
                               const char *unwinder)
{
    struct example *example = example_of_step(setting, verdict);
    g_autofree char *text = sentence(setting, verdict, unwinder);

    example->sample = setting->sample->index;
    example->sentence = part_text(text);
    example->frame = verdict->frame;
    add_stack(example, setting->sample, setting->reference_is_true ? "execution" : "gdb", setting->reference,
              verdict);
    if (setting->answer)
        add_stack(example, setting->sample, unwinder, setting->answer, verdict);
    return example;
}
