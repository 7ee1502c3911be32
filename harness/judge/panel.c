#include "harness/judge/panel.h"

#include "harness/judge/circumstances.h"
#include "harness/subjects/adapter.h"
#include "harness/subjects/stored.h"
#include "harness/system/message.h"

static void seat_destroy(gpointer data)
{
    struct seat *seat = data;

    subject_close(seat->subject);
    sightings_destroy(seat->sightings);
    g_free(seat->kept);
    g_free(seat->spec);
    g_free(seat);
}

static bool add_seat(struct panel *panel, const char *spec, GError **error)
{
    struct subject *subject = subject_open(spec, panel->input, 0, error);

    if (!subject)
        return false;

    struct seat *seat = g_new0(struct seat, 1);

    seat->spec = g_strdup(spec);
    seat->subject = subject;
    seat->sightings = sightings_create();
    g_ptr_array_add(panel->seats, seat);
    for (guint i = 0; i + 1 < panel->seats->len; i++)
        if (strcmp(((struct seat *)panel->seats->pdata[i])->subject->name, subject->name) == 0)
            return fail(error, "two unwinders are called '%s'; name one with -u NAME=PATH", subject->name);
    return true;
}

static bool add_seats(struct panel *panel, GError **error)
{
    static const char *const libraries[] = {"builtin", "libunwind", "libdw", NULL};
    const char *const *chosen = (const char *const *)panel->options.unwinders;

    for (const char *const *spec = chosen ?: libraries; *spec; spec++)
        if (!add_seat(panel, *spec, error))
            return false;
    for (const char *const *name = input_stored_unwinders(panel->input); !chosen && *name; name++)
        if ((panel->reference_is_true || strcmp(*name, "gdb") != 0) && !add_seat(panel, *name, error))
            return false;
    return true;
}

static bool open_referee(struct panel *panel, GError **error)
{
    enum reference_choice choice = panel->options.reference;

    panel->reference_is_true =
        choice == REFERENCE_EXECUTION || (choice == REFERENCE_BEST && input_has_truth(panel->input));
    panel->reference_is_stored =
        panel->reference_is_true || g_strv_contains(input_stored_unwinders(panel->input), "gdb");
    if (!panel->reference_is_stored && panel->options.gdb_selection == GDB_NONE)
        return true;
    panel->referee = panel->reference_is_true ? execution_reference_open(panel->input, error)
                                              : subject_open("gdb", panel->input, 0, error);
    return panel->referee;
}

struct panel *panel_open(struct input *input, const struct panel_options *options, GError **error)
{
    struct panel *panel = g_new0(struct panel, 1);

    panel->input = input;
    panel->options = *options;
    panel->seats = g_ptr_array_new_with_free_func(seat_destroy);
    panel->rows = rows_create();
    panel->visited = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    panel->unasked = g_new(struct stack, 1);
    stack_reset(panel->unasked, STACK_UNASKED);
    if (!open_referee(panel, error) || !add_seats(panel, error))
        g_clear_pointer(&panel, panel_close);
    return panel;
}

void panel_close(struct panel *panel)
{
    if (!panel)
        return;
    g_ptr_array_unref(panel->seats);
    subject_close(panel->referee);
    subject_close(panel->witness);
    rows_destroy(panel->rows);
    g_hash_table_unref(panel->visited);
    g_clear_error(&panel->witness_error);
    g_free(panel->unasked);
    g_free(panel);
}

/* The witness has a process of its own, whatever is being judged. */
static const struct stack *ask_witness(void *data, const struct sample *sample, uint32_t start)
{
    struct panel *panel = data;
    const struct frame *frame = &panel->reference->frames[start];
    struct sample from_frame = *sample;
    struct registers *registers = &from_frame.snapshot.registers;

    if (panel->witness_error || (panel->witness_sample == sample && panel->witness_start == start))
        return panel->witness_answer;
    if (start > 0) {
        *registers = frame->registers;
        registers_set(registers, arch_pc(sample->arch), frame_lookup_address(frame));
        registers_set(registers, arch_sp(sample->arch), frame->sp);
    }
    if (!panel->witness)
        panel->witness = adapter_subject_open(STRICT_BUILTIN, 0, &panel->witness_error);
    panel->witness_sample = sample;
    panel->witness_start = start;
    panel->witness_answer =
        panel->witness ? subject_unwind(panel->witness, &from_frame, UNWIND_REGISTERS, &panel->witness_error)
                       : NULL;
    return panel->witness_answer;
}

struct walk_setting panel_setting(struct panel *panel, const struct seat *seat)
{
    return (struct walk_setting){
        .rows = panel->rows,
        .sightings = seat ? seat->sightings : NULL,
        .sample = !seat || seat->traits->sees_all_memory ? &panel->whole_sample : panel->sample,
        .whole_sample = &panel->whole_sample,
        .reference = panel->reference,
        .reference_is_true = panel->reference_is_true,
        .sees_all_memory = seat && seat->traits->sees_all_memory,
        .answer = seat ? seat->answer : NULL,
        .witness = ask_witness,
        .witness_data = panel,
    };
}

static bool ask_seats(struct panel *panel, bool should_ask, GError **error)
{
    for (guint i = 0; i < panel->seats->len; i++) {
        struct seat *seat = panel->seats->pdata[i];

        seat->answer = panel->unasked;
        seat->traits = subject_describe(seat->subject, panel->sample->arch, error);
        if (!seat->traits ||
            (should_ask && !subject_submit(seat->subject, panel->sample, UNWIND_REGISTERS, error)))
            return false;
    }
    for (guint i = 0; should_ask && i < panel->seats->len; i++) {
        struct seat *seat = panel->seats->pdata[i];

        if (!(seat->answer = subject_collect(seat->subject, panel->sample, UNWIND_REGISTERS, error)))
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

static bool seats_disagree(const struct panel *panel)
{
    const struct stack *first = NULL;

    for (guint i = 0; i < panel->seats->len; i++) {
        const struct stack *answer = ((struct seat *)panel->seats->pdata[i])->answer;

        if (answer->status == STACK_UNSUPPORTED || answer->status == STACK_UNASKED)
            continue;
        if (first && !have_same_pcs(first, answer))
            return true;
        first = answer;
    }
    return false;
}

static bool is_selected_for_gdb(struct panel *panel)
{
    uint64_t pc = panel->sample->snapshot.registers.value[arch_pc(panel->sample->arch)];

    if (panel->options.gdb_selection != GDB_SELECTED)
        return panel->options.gdb_selection == GDB_ALL;
    return (g_hash_table_size(panel->visited) < GDB_FIRST_VISITS &&
            g_hash_table_add(panel->visited, g_memdup2(&pc, sizeof pc))) ||
           seats_disagree(panel);
}

static void judge_seat(struct panel *panel, struct seat *seat)
{
    struct walk_setting setting = panel_setting(panel, seat);

    seat->verdict = compare_stacks(&setting);
}

/* The worse of the two paths stands for the unwinder. */
static bool judge_fast_path(struct panel *panel, struct seat *seat, GError **error)
{
    struct verdict full = seat->verdict;

    if (!seat->kept)
        seat->kept = g_new(struct stack, 1);
    stack_copy(seat->kept, seat->answer, MAX_FRAMES);
    if (!(seat->answer = subject_unwind(seat->subject, panel->sample, 0, error)))
        return false;
    judge_seat(panel, seat);
    if (!verdict_is_worse(&seat->verdict, &full)) {
        seat->verdict = full;
        seat->answer = seat->kept;
    }
    return true;
}

static bool ask_referee(struct panel *panel, GError **error)
{
    panel->reference = subject_unwind(panel->referee, panel->sample, UNWIND_REGISTERS, error);
    return panel->reference;
}

bool panel_judge(struct panel *panel, const struct sample *sample, GError **error)
{
    panel->sample = sample;
    panel->whole_sample = *sample;
    snapshot_add_withheld(&panel->whole_sample.snapshot);
    panel->reference = panel->unasked;
    panel->witness_sample = NULL;
    if (panel->reference_is_stored && !ask_referee(panel, error))
        return false;

    bool is_pointless = panel->reference_is_stored && panel->reference->status == STACK_UNASKED;

    if (!ask_seats(panel, !is_pointless || panel->options.always_ask, error) ||
        (!panel->reference_is_stored && is_selected_for_gdb(panel) && !ask_referee(panel, error)))
        return false;
    for (guint i = 0; i < panel->seats->len; i++) {
        struct seat *seat = panel->seats->pdata[i];
        bool can_differ = seat->traits->description.has_fast_path && seat->answer->status == STACK_ANSWERED &&
                          panel->reference->status == STACK_ANSWERED;

        sightings_add(seat->sightings, panel->reference);
        judge_seat(panel, seat);
        if (can_differ && !judge_fast_path(panel, seat, error))
            return false;
    }
    return panel_check_witness(panel, error);
}

bool panel_check_witness(struct panel *panel, GError **error)
{
    if (!panel->witness_error)
        return true;
    g_propagate_error(error, g_steal_pointer(&panel->witness_error));
    return false;
}

void panel_remember_answers(struct panel *panel)
{
    for (guint i = 0; i < panel->seats->len; i++) {
        struct seat *seat = panel->seats->pdata[i];

        sightings_add(seat->sightings, seat->answer);
    }
}

bool panel_rehearse(struct panel *panel, const struct sample *sample, GError **error)
{
    for (guint i = 0; i < panel->seats->len; i++) {
        struct subject *subject = ((struct seat *)panel->seats->pdata[i])->subject;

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
