#include "harness/check/checker.h"

#include "harness/catalog/catalog.h"
#include "harness/check/judge/circumstances.h"
#include "harness/check/judge/go_runtime.h"
#include "harness/check/subjects/adapter.h"
#include "harness/check/subjects/stored.h"
#include "harness/system/message.h"

static void checked_subject_destroy(gpointer data)
{
    struct checked_subject *checked = data;

    subject_close(checked->subject);
    pc_history_destroy(checked->pc_history);
    g_free(checked->kept);
    g_free(checked->spec);
    g_free(checked);
}

static bool add_subject(struct checker *checker, const char *spec, GError **error)
{
    struct subject *subject = subject_open(spec, checker->input, 0, error);

    if (!subject)
        return false;

    struct checked_subject *checked = g_new0(struct checked_subject, 1);

    checked->spec = g_strdup(spec);
    checked->subject = subject;
    checked->pc_history = pc_history_create();
    g_ptr_array_add(checker->subjects, checked);
    for (guint i = 0; i + 1 < checker->subjects->len; i++)
        if (strcmp(((struct checked_subject *)checker->subjects->pdata[i])->subject->name, subject->name) ==
            0)
            return fail(error, "two unwinders are called '%s'; name one with -u NAME=PATH", subject->name);
    return true;
}

static bool add_subjects(struct checker *checker, GError **error)
{
    g_auto(GStrv) defaults = catalog_names(CATALOG_DEFAULT);
    char **chosen = checker->options.unwinders;

    for (char **spec = chosen ?: defaults; *spec; spec++)
        if (!add_subject(checker, *spec, error))
            return false;
    for (const char *const *name = input_stored_unwinders(checker->input); !chosen && *name; name++)
        if ((checker->reference_is_true || strcmp(*name, "gdb") != 0) && !add_subject(checker, *name, error))
            return false;
    return true;
}

static bool open_reference(struct checker *checker, GError **error)
{
    enum reference_choice choice = checker->options.reference;

    checker->reference_is_true =
        choice == REFERENCE_EXECUTION || (choice == REFERENCE_BEST && input_has_truth(checker->input));
    checker->reference_is_stored =
        checker->reference_is_true || g_strv_contains(input_stored_unwinders(checker->input), "gdb");
    if (!checker->reference_is_stored && checker->options.gdb_selection == GDB_NONE)
        return true;
    checker->reference_source = checker->reference_is_true ? execution_reference_open(checker->input, error)
                                                           : subject_open("gdb", checker->input, 0, error);
    return checker->reference_source;
}

struct checker *checker_open(struct input *input, const struct checker_options *options, GError **error)
{
    struct checker *checker = g_new0(struct checker, 1);

    checker->input = input;
    checker->options = *options;
    checker->subjects = g_ptr_array_new_with_free_func(checked_subject_destroy);
    checker->rows = rows_create();
    checker->bare_places = bare_places_new();
    checker->visited = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    checker->unasked = g_new(struct stack, 1);
    stack_reset(checker->unasked, STACK_UNASKED);
    if (!open_reference(checker, error) || !add_subjects(checker, error))
        g_clear_pointer(&checker, checker_close);
    return checker;
}

void checker_close(struct checker *checker)
{
    if (!checker)
        return;
    g_ptr_array_unref(checker->subjects);
    subject_close(checker->reference_source);
    subject_close(checker->strict);
    rows_destroy(checker->rows);
    g_hash_table_unref(checker->bare_places);
    g_hash_table_unref(checker->visited);
    g_clear_error(&checker->strict_error);
    g_free(checker->unasked);
    g_free(checker->cut_reference);
    g_free(checker);
}

/* The strict unwinder has a process of its own, whatever is being judged. */
static const struct stack *ask_strict_unwinder(void *data, const struct sample *sample, uint32_t start)
{
    struct checker *checker = data;
    const struct frame *frame = &checker->reference->frames[start];
    struct sample from_frame = *sample;
    struct registers *registers = &from_frame.snapshot.registers;

    if (checker->strict_error || (checker->strict_sample == sample && checker->strict_start == start))
        return checker->strict_answer;
    if (start > 0) {
        *registers = frame->registers;
        registers_set(registers, arch_pc(sample->arch), frame_lookup_address(frame));
        registers_set(registers, arch_sp(sample->arch), frame->sp);
    }
    if (!checker->strict)
        checker->strict = adapter_subject_open(STRICT_BUILTIN, 0, &checker->strict_error);
    checker->strict_sample = sample;
    checker->strict_start = start;
    checker->strict_answer = checker->strict ? subject_unwind(checker->strict, &from_frame, UNWIND_REGISTERS,
                                                              &checker->strict_error)
                                             : NULL;
    return checker->strict_answer;
}

/* Frame pointers are no table that could be wrong. */
static unsigned tables_of_all(const struct checker *checker)
{
    unsigned tables = 0;

    for (guint i = 0; i < checker->subjects->len; i++)
        tables |= ((const struct checked_subject *)checker->subjects->pdata[i])->tables;
    return tables & ~TABLES_FRAME_POINTER ?: USUAL_TABLES;
}

struct walk_setting checker_setting(struct checker *checker, const struct checked_subject *checked)
{
    return (struct walk_setting){
        .rows = checker->rows,
        .tables = checked ? checked->tables : tables_of_all(checker),
        .pc_history = checked ? checked->pc_history : NULL,
        .sample = !checked || checked->traits->sees_all_memory ? &checker->whole_sample : checker->sample,
        .whole_sample = &checker->whole_sample,
        .reference = checker->reference,
        .reference_is_true = checker->reference_is_true,
        .sees_all_memory = checked && checked->traits->sees_all_memory,
        .answer = checked ? checked->answer : NULL,
        .unwind_strictly = ask_strict_unwinder,
        .strict_data = checker,
        .bare_places = checker->bare_places,
    };
}

static bool ask_subjects(struct checker *checker, bool should_ask, GError **error)
{
    for (guint i = 0; i < checker->subjects->len; i++) {
        struct checked_subject *checked = checker->subjects->pdata[i];

        checked->answer = checker->unasked;
        checked->traits = subject_describe(checked->subject, checker->sample->arch, error);
        if (!checked->traits ||
            (should_ask && !subject_submit(checked->subject, checker->sample, UNWIND_REGISTERS, error)))
            return false;
        checked->tables = checked->traits->description.tables ?: USUAL_TABLES;
    }
    for (guint i = 0; should_ask && i < checker->subjects->len; i++) {
        struct checked_subject *checked = checker->subjects->pdata[i];

        if (!(checked->answer = subject_collect(checked->subject, checker->sample, UNWIND_REGISTERS, error)))
            return false;
    }
    return true;
}

static bool have_same_pcs(const struct stack *left, const struct stack *right)
{
    if (left->status != right->status || left->count != right->count)
        return false;
    for (size_t i = 0; i < left->count; i++)
        if (left->frames[i].pc != right->frames[i].pc)
            return false;
    return true;
}

static bool subjects_disagree(const struct checker *checker)
{
    const struct stack *first = NULL;

    for (guint i = 0; i < checker->subjects->len; i++) {
        const struct stack *answer = ((struct checked_subject *)checker->subjects->pdata[i])->answer;

        if (answer->status == STACK_UNSUPPORTED || answer->status == STACK_UNASKED)
            continue;
        if (first && !have_same_pcs(first, answer))
            return true;
        first = answer;
    }
    return false;
}

static bool is_selected_for_gdb(struct checker *checker)
{
    uint64_t pc = checker->sample->snapshot.registers.value[arch_pc(checker->sample->arch)];

    if (checker->options.gdb_selection != GDB_SELECTED)
        return checker->options.gdb_selection == GDB_ALL;
    return (g_hash_table_size(checker->visited) < GDB_FIRST_VISITS &&
            g_hash_table_add(checker->visited, g_memdup2(&pc, sizeof pc))) ||
           subjects_disagree(checker);
}

static void judge_answer(struct checker *checker, struct checked_subject *checked)
{
    struct walk_setting setting = checker_setting(checker, checked);

    checked->verdict = compare_stacks(&setting);
}

/* The worse of the two paths stands for the unwinder. */
static bool judge_fast_path(struct checker *checker, struct checked_subject *checked, GError **error)
{
    struct verdict full = checked->verdict;

    if (!checked->kept)
        checked->kept = g_new(struct stack, 1);
    stack_copy(checked->kept, checked->answer, MAX_FRAMES);
    if (!(checked->answer = subject_unwind(checked->subject, checker->sample, 0, error)))
        return false;
    judge_answer(checker, checked);
    if (!verdict_is_worse(&checked->verdict, &full)) {
        checked->verdict = full;
        checked->answer = checked->kept;
    }
    return true;
}

/* GDB follows Go's CFI past a root or a switch of stacks, and no unwinder is to be held to what it finds
 * there. */
static void cut_reference_at_go_boundary(struct checker *checker)
{
    size_t count;
    enum go_boundary boundary = go_first_boundary(checker->sample, checker->reference, &count);

    if (!boundary)
        return;
    if (!checker->cut_reference)
        checker->cut_reference = g_new(struct stack, 1);
    stack_copy(checker->cut_reference, checker->reference, count);
    stack_stop(checker->cut_reference, boundary == GO_ROOT ? STOP_ROOT : STOP_OTHER_STACK, NULL);
    checker->reference = checker->cut_reference;
}

static bool ask_reference(struct checker *checker, GError **error)
{
    checker->reference = subject_unwind(checker->reference_source, checker->sample, UNWIND_REGISTERS, error);
    if (checker->reference && !checker->reference_is_true)
        cut_reference_at_go_boundary(checker);
    return checker->reference;
}

void checker_anticipate(struct checker *checker, const struct sample *const *samples, size_t count)
{
    /* GDB's stored answers have gaps, at which nobody is asked. */
    if (checker->reference_is_stored && !checker->reference_is_true && !checker->options.always_ask)
        return;
    for (guint i = 0; i < checker->subjects->len; i++)
        subject_anticipate(((struct checked_subject *)checker->subjects->pdata[i])->subject, samples, count);
}

bool checker_judge(struct checker *checker, const struct sample *sample, GError **error)
{
    checker->sample = sample;
    checker->whole_sample = *sample;
    snapshot_add_withheld(&checker->whole_sample.snapshot);
    checker->reference = checker->unasked;
    checker->strict_sample = NULL;
    if (checker->reference_is_stored && !ask_reference(checker, error))
        return false;

    bool is_pointless = checker->reference_is_stored && checker->reference->status == STACK_UNASKED;

    if (!ask_subjects(checker, !is_pointless || checker->options.always_ask, error) ||
        (!checker->reference_is_stored && is_selected_for_gdb(checker) && !ask_reference(checker, error)))
        return false;
    for (guint i = 0; i < checker->subjects->len; i++) {
        struct checked_subject *checked = checker->subjects->pdata[i];
        bool can_differ =
            checked->traits->description.has_fast_path && checked->answer->status == STACK_ANSWERED;

        pc_history_add(checked->pc_history, checker->reference);
        judge_answer(checker, checked);
        if (can_differ && !judge_fast_path(checker, checked, error))
            return false;
    }
    return checker_cross_check_worked(checker, error);
}

bool checker_cross_check_worked(struct checker *checker, GError **error)
{
    if (!checker->strict_error)
        return true;
    g_propagate_error(error, g_steal_pointer(&checker->strict_error));
    return false;
}

void checker_remember_answers(struct checker *checker)
{
    for (guint i = 0; i < checker->subjects->len; i++) {
        struct checked_subject *checked = checker->subjects->pdata[i];

        pc_history_add(checked->pc_history, checked->answer);
    }
}

bool checker_replay(struct checker *checker, const struct sample *sample, GError **error)
{
    for (guint i = 0; i < checker->subjects->len; i++) {
        struct subject *subject = ((struct checked_subject *)checker->subjects->pdata[i])->subject;

        /* Only an adapter's process works on a sample by itself. */
        if (!subject->operations->submit)
            continue;

        const struct subject_traits *traits = subject_describe(subject, sample->arch, error);

        if (!traits || !subject_unwind(subject, sample, UNWIND_REGISTERS, error) ||
            (traits->description.has_fast_path && !subject_unwind(subject, sample, 0, error)))
            return false;
    }
    return true;
}
