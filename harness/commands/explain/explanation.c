#include "harness/commands/explain/explanation.h"

#include "harness/check/example.h"
#include "harness/check/judge/row_check.h"
#include "harness/check/second_opinion.h"
#include "harness/disassembly/disassembly.h"
#include "harness/results/ranges.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

#define LONGEST_INSTRUCTION 15
#define CELL_WIDTH 44
/* Of a deep stack, frames are shown only this near its ends and a difference. */
#define NEARBY_FRAMES 12

static char *describe_frame(const struct sample *sample, const struct frame *frame)
{
    struct place place = place_of(sample->space, frame, false);
    g_autofree char *name = printable(place.symbol ?: place.module_name);
    g_autofree char *short_name = g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), CELL_WIDTH - 12));

    if (!place.module)
        return g_strdup_printf("0x%" PRIx64, frame->pc);
    return g_strdup_printf("%s+0x%" PRIx64, short_name, place.offset - (place.symbol ? place.start : 0));
}

static void print_instruction(const struct checker *checker)
{
    const struct sample *sample = checker->sample;
    struct frame frame = {.pc = sample->snapshot.registers.value[arch_pc(sample->arch)]};
    struct place place = place_of(sample->space, &frame, false);
    g_autofree char *where = describe_frame(sample, &frame), *module = printable(place.module_name);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) listing = NULL;

    if (place.module && place.module->layout.kind == MODULE_ELF)
        listing = disassemble(sample->arch, place.module->layout.path, place.offset,
                              place.offset + LONGEST_INSTRUCTION, &error);

    g_autofree char *text =
        printable(listing && listing->len ? g_array_index(listing, struct instruction_text, 0).text
                  : error                 ? error->message
                                          : "(not in a file)");

    printf("sample %" PRIu64 ": %s, thread %u, pc 0x%" PRIx64 ", %" PRIu64 " bytes of stack from 0x%" PRIx64
           "\n",
           sample->index, sample->arch->name, sample->tid, frame.pc, sample->snapshot.ranges[0].size,
           sample->snapshot.registers.value[arch_sp(sample->arch)]);
    printf("  at           %s in %s (offset 0x%" PRIx64 ")\n  instruction  %s\n", where, module, place.offset,
           text);
}

static void print_step(const struct example *step)
{
    printf("  CFI row      %s\n", step->row ?: "none");
    list_foreach (const struct example_slot, slot, step->slots) {
        printf("  %-12s %-4s at 0x%" PRIx64 ": ", slot_index ? "" : "slots", slot->name, slot->address);
        if (slot->value.is_given)
            printf("0x%" PRIx64 "\n", slot->value.value);
        else
            puts("not in the sample");
    }
}

/* A frame that matches the reference's is "=". */
static char *describe_cell(const struct checker *checker, const struct stack *stack, size_t index)
{
    const struct stack *reference = checker->reference;

    if (index >= stack->count)
        return index == stack->count ? printable(stack->stop) : g_strdup("");

    const struct frame *frame = &stack->frames[index];
    const struct frame *wanted =
        stack != reference && index < reference->count ? &reference->frames[index] : NULL;
    g_autofree char *name = describe_frame(checker->sample, frame);

    if (wanted && frame->pc == wanted->pc && (!frame->has_sp || frame->sp == wanted->sp))
        return g_strdup("=");
    if (!frame->has_sp)
        return g_steal_pointer(&name);
    return g_strdup_printf(
        "%s sp%+" PRId64, name,
        (int64_t)(frame->sp - checker->sample->snapshot.registers.value[arch_sp(checker->sample->arch)]));
}

static bool is_interesting(const struct checker *checker, size_t index, size_t depth)
{
    bool is_near = index < NEARBY_FRAMES || index + NEARBY_FRAMES > depth;

    for (guint i = 0; i < checker->subjects->len; i++) {
        const struct checked_subject *checked = checker->subjects->pdata[i];

        is_near |= index + NEARBY_FRAMES / 2 - checked->verdict.frame < NEARBY_FRAMES;
    }
    return is_near;
}

static void print_cells(const GPtrArray *cells, size_t columns)
{
    g_autofree glong *widths = g_new0(glong, columns);
    g_autoptr(GString) line = g_string_new(NULL);

    for (guint i = 0; i < cells->len; i++)
        widths[i % columns] = MAX(widths[i % columns], g_utf8_strlen(cells->pdata[i], -1));
    for (guint i = 0; i < cells->len; i++) {
        g_string_append_printf(line, "  %s%*s", (char *)cells->pdata[i],
                               (int)(widths[i % columns] - g_utf8_strlen(cells->pdata[i], -1)), "");
        if ((i + 1) % columns == 0) {
            puts(g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
}

static void print_stacks(const struct checker *checker)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    struct checked_subject **subjects = (struct checked_subject **)checker->subjects->pdata;
    size_t depth = checker->reference->count;

    g_ptr_array_add(cells, g_strdup("#"));
    g_ptr_array_add(cells, g_strdup(checker->reference_is_true ? "execution" : "gdb"));
    for (guint i = 0; i < checker->subjects->len; i++) {
        g_ptr_array_add(cells, printable(subjects[i]->subject->name));
        depth = MAX(depth, subjects[i]->answer->count);
    }
    for (size_t index = 0; index <= depth; index++) {
        if (!is_interesting(checker, index, depth))
            continue;
        g_ptr_array_add(cells, g_strdup_printf("%zu", index));
        g_ptr_array_add(cells, describe_cell(checker, checker->reference, index));
        for (guint i = 0; i < checker->subjects->len; i++)
            g_ptr_array_add(cells, describe_cell(checker, subjects[i]->answer, index));
    }
    putchar('\n');
    print_cells(cells, checker->subjects->len + 2);
    puts("  (= is the reference's frame, sp counts from the sample's, and a column ends with its stop "
         "reason)\n");
}

static void print_verdict(struct checker *checker, const struct checked_subject *checked)
{
    const struct verdict *verdict = &checked->verdict;
    struct walk_setting setting = checker_setting(checker, checked);
    g_autofree char *name = printable(checked->subject->name), *detail = printable(checked->answer->detail);
    bool agrees = verdict->outcome == OUTCOME_CORRECT && !checker->reference_is_true;

    if (!outcome_is_failure(verdict->outcome)) {
        printf("%s: %s%s%s\n", name, agrees ? "agrees with GDB" : outcome_name(verdict->outcome),
               verdict->outcome == OUTCOME_UNSUPPORTED ? ": " : "",
               verdict->outcome == OUTCOME_UNSUPPORTED ? detail : "");
        return;
    }

    g_autoptr(example_t) example = example_create(&setting, verdict, checked->subject->name);
    g_autofree char *sentence = printable(example->sentence);

    printf("%s: %s, cause %s\n  %s\n", name, outcome_name(verdict->outcome), cause_name(verdict->cause),
           sentence);
    if (*detail && !outcome_is_fatal(verdict->outcome))
        printf("  it says      %s\n", detail);
    if (verdict->blamed_frame)
        print_step(example);
}

/* Where the reference has no stack, the innermost frame's step can still be shown. */
static void print_first_step(struct checker *checker)
{
    struct walk_setting setting = checker_setting(checker, NULL);
    g_autofree struct stack *innermost = g_new(struct stack, 1);

    stack_reset(innermost, STACK_ANSWERED);
    stack_push(innermost, checker->sample->snapshot.registers.value[arch_pc(checker->sample->arch)],
               FRAME_INTERRUPTED, METHOD_SAMPLE);
    setting.sample = checker->sample;
    setting.reference = innermost;

    g_autoptr(example_t) step = example_of_step(&setting, &(struct verdict){0});

    print_step(step);
}

static void print_audit(struct second_opinion *opinion, const struct checker *checker, uint32_t index)
{
    const struct frame *frame = &checker->reference->frames[index];
    struct place place = place_of(checker->sample->space, frame, false);
    const struct module_layout *layout =
        place.module && place.module->layout.kind == MODULE_ELF ? &place.module->layout : NULL;
    const struct audit_finding *fault =
        layout ? second_opinion_fault(opinion, layout->name, layout->path,
                                      place.offset - (frame->kind == FRAME_RETURN))
               : NULL;

    if (!fault)
        return;

    g_autofree char *title = audit_finding_title(fault), *safe_title = printable(title);
    g_autofree char *source = printable(fault->source ?: "");

    printf("\naudit of frame %u: %s\n  %s%s%s\n", index, safe_title, source, *source ? ": " : "",
           fault->sentence);
    list_foreach (const struct listed_instruction, directive, fault->mend)
        printf("  %-12s before 0x%" PRIx64 ": %s\n", directive_index ? "" : "add", directive->offset,
               directive->text);
}

/* Of each frame whose row execution shows wrong, or without true stacks, of each that an unwinder fails in.
 */
static void print_audits(struct checker *checker)
{
    g_autoptr(second_opinion_t) opinion = second_opinion_create();
    struct walk_setting setting = checker_setting(checker, NULL);
    struct walk walk;

    setting.answer = setting.reference;
    walk_start(&walk, &setting);
    for (uint32_t frame = 0; frame < checker->reference->count; frame++) {
        bool is_suspect = checker->reference_is_true && check_row(&walk, frame).fault.cause == CAUSE_BAD_CFI;

        list_foreach (const struct checked_subject, checked,
                      checker->reference_is_true ? NULL : checker->subjects)
            is_suspect |=
                outcome_is_failure(checked->verdict.outcome) && checked->verdict.blamed_frame == frame;
        if (is_suspect)
            print_audit(opinion, checker, frame);
    }
}

static bool replay_before(struct checker *checker, const struct check_options *options, uint64_t index,
                          GError **error)
{
    const struct sample *sample = NULL;

    while (index > 0 && (!sample || sample->index + 1 < index)) {
        if (!input_next(checker->input, &sample, error))
            return false;
        if (!sample)
            break;
        if (sample->arch && (!options->samples || ranges_contain(options->samples, sample->index)) &&
            !checker_replay(checker, sample, error))
            return false;
        if (progress_due())
            progress_show("replaying sample %" PRIu64 " of %" PRIu64 "; --alone skips this", sample->index,
                          index);
    }
    progress_clear();
    return true;
}

bool explain_sample(const struct check_options *options, const char *path, uint64_t index, GError **error)
{
    struct checker_options checker_options = options->checker;
    const struct sample *sample;

    checker_options.always_ask = true;
    checker_options.gdb_selection = GDB_ALL;

    g_autoptr(input_t) input = input_open(path, options->symfs, error);
    g_autoptr(checker_t) checker = input ? checker_open(input, &checker_options, error) : NULL;

    if (!checker || !replay_before(checker, options, index, error) ||
        !input_advance_to(input, index, &sample, error))
        return false;
    if (!sample->arch)
        return fail(error, "sample %" PRIu64 " is of an architecture that unwindiff lacks", index);
    if (!checker_judge(checker, sample, error))
        return false;
    print_instruction(checker);
    print_first_step(checker);
    print_stacks(checker);
    for (guint i = 0; i < checker->subjects->len; i++)
        print_verdict(checker, checker->subjects->pdata[i]);
    print_audits(checker);
    return true;
}
