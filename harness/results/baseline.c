#include "harness/results/baseline.h"

#include "harness/results/sample_change.h"
#include "harness/system/message.h"

static const char *const list_names[] = {[CHANGE_BROKEN] = "broken",
                                         [CHANGE_WORSE] = "worse",
                                         [CHANGE_BETTER] = "better",
                                         [CHANGE_FIXED] = "fixed",
                                         [CHANGE_STILL_FAILING] = "still_failing"};

#define LIST_COUNT G_N_ELEMENTS(list_names)

/* Samples in a row that share a verdict, or their right values. */
struct stretch {
    struct range range;
    const struct finding *finding;
    struct right_values values;
};

/* Reads a run from its first sample to its last. */
struct reader {
    const struct run *run;
    GArray *verdicts, *values; /* of struct stretch */
    guint next_verdict, next_values;
};

static void add_stretches(GArray *stretches, const GArray *ranges, struct stretch stretch)
{
    for (guint i = 0; i < ranges->len; i++) {
        stretch.range = g_array_index(ranges, struct range, i);
        g_array_append_val(stretches, stretch);
    }
}

static gint compare_stretches(gconstpointer left, gconstpointer right)
{
    uint64_t left_first = ((const struct stretch *)left)->range.first;
    uint64_t right_first = ((const struct stretch *)right)->range.first;

    return (left_first > right_first) - (left_first < right_first);
}

static void reader_init(struct reader *reader, const struct run *run)
{
    *reader = (struct reader){.run = run,
                              .verdicts = g_array_new(FALSE, FALSE, sizeof(struct stretch)),
                              .values = g_array_new(FALSE, FALSE, sizeof(struct stretch))};
    add_stretches(reader->verdicts, run->correct_ranges, (struct stretch){0});
    list_foreach (const struct finding, finding, run->findings)
        add_stretches(reader->verdicts, finding->ranges, (struct stretch){.finding = finding});
    list_foreach (const struct right_values_group, group, run->right_values)
        add_stretches(reader->values, group->ranges, (struct stretch){.values = group->values});
    g_array_sort(reader->verdicts, compare_stretches);
    g_array_sort(reader->values, compare_stretches);
}

static void reader_deinit(struct reader *reader)
{
    g_array_unref(reader->verdicts);
    g_array_unref(reader->values);
}

/* The stretch that holds the span's first sample, or NULL. Shortens the span to where that stays so. */
static const struct stretch *find_stretch(const GArray *stretches, guint *next, struct range *span)
{
    for (; *next < stretches->len; ++*next) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, *next);
        bool has_begun = stretch->range.first <= span->first;

        if (stretch->range.last < span->first)
            continue;
        span->last = MIN(span->last, has_begun ? stretch->range.last : stretch->range.first - 1);
        return has_begun ? stretch : NULL;
    }
    return NULL;
}

static struct standing read_standing(struct reader *reader, struct range *span)
{
    const struct stretch *verdict = find_stretch(reader->verdicts, &reader->next_verdict, span);
    const struct stretch *values = find_stretch(reader->values, &reader->next_values, span);
    /* A sample that GDB was not asked about has no right frame, however good its answer is. */
    bool may_be_unasked = !verdict && !values && reader->run->outcomes[OUTCOME_UNASKED];

    return (struct standing){.is_judged = verdict,
                             .finding = verdict ? verdict->finding : NULL,
                             .has_values = reader->run->right_values && !may_be_unasked,
                             .values = values ? values->values : (struct right_values){0}};
}

/* The findings under which samples changed in one way, in the order met, and their samples. */
struct changes {
    GPtrArray *findings;
    GHashTable *samples;
};

static void note_change(struct changes *changes, const struct finding *finding, struct range span)
{
    if (!g_hash_table_contains(changes->samples, finding)) {
        g_ptr_array_add(changes->findings, (gpointer)finding);
        g_hash_table_insert(changes->samples, (gpointer)finding, ranges_new());
    }
    ranges_add(g_hash_table_lookup(changes->samples, finding), span.first, span.last);
}

static void list_changes(struct baseline *baseline, const struct run *run, enum change_kind kind,
                         const struct changes *changes)
{
    for (guint i = 0; i < changes->findings->len; i++) {
        const struct finding *finding = changes->findings->pdata[i];
        g_autoptr(change_t) change = change_create(run->input, run->arch, run->unwinder, finding,
                                                   g_hash_table_lookup(changes->samples, finding));

        change->change = g_strdup(list_names[kind]);
        parts_add(&baseline->changes[kind], change);
        /* Scripts rely on "broken" to hold every regression. */
        if (kind == CHANGE_WORSE)
            parts_add(&baseline->changes[CHANGE_BROKEN], change);
    }
}

static void compare_span(struct baseline *baseline, struct changes *changes, const struct standing *old,
                         const struct standing *new, struct range span)
{
    enum change_kind change = sample_change(old, new);
    uint64_t count = span.last - span.first + 1;

    if (change < LIST_COUNT)
        note_change(&changes[change], change == CHANGE_FIXED ? old->finding : new->finding, span);
    if (change == CHANGE_NO_LONGER_JUDGED)
        baseline->no_longer_judged += count;
    if (old->finding && new->finding && !(old->has_values && new->has_values))
        baseline->by_verdict_alone += count;
    if (sample_claims_less(old, new))
        baseline->claiming_less += count;
}

static void compare_runs(struct baseline *baseline, const struct run *old_run, const struct run *new_run)
{
    struct changes changes[LIST_COUNT];
    struct reader old_reader, new_reader;

    for (size_t i = 0; i < LIST_COUNT; i++)
        changes[i] = (struct changes){g_ptr_array_new(),
                                      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    reader_init(&old_reader, old_run);
    reader_init(&new_reader, new_run);
    for (uint64_t first = 0; first < G_MAXINT64;) {
        struct range span = {first, G_MAXINT64};
        struct standing old = read_standing(&old_reader, &span);
        struct standing new = read_standing(&new_reader, &span);

        compare_span(baseline, changes, &old, &new, span);
        first = span.last + 1;
    }
    for (size_t i = 0; i < LIST_COUNT; i++) {
        list_changes(baseline, new_run, i, &changes[i]);
        g_ptr_array_unref(changes[i].findings);
        g_hash_table_unref(changes[i].samples);
    }
    reader_deinit(&old_reader);
    reader_deinit(&new_reader);
}

/* The runs of the same samples as `run`. */
static GPtrArray *runs_beside(const GPtrArray *runs, const struct run *run)
{
    GPtrArray *found = g_ptr_array_new();

    list_foreach (struct run, other, runs)
        if (run->capture_hash && g_strcmp0(run->capture_hash, other->capture_hash) == 0 &&
            strcmp(run->arch, other->arch) == 0)
            g_ptr_array_add(found, other);
    return found;
}

static const struct run *find_partner(const GPtrArray *old_runs, const GPtrArray *new_runs,
                                      const struct run *run, GError **error)
{
    g_autoptr(GPtrArray) olds = runs_beside(old_runs, run), news = runs_beside(new_runs, run);
    const struct run *partner = olds->len == 1 && news->len == 1 ? olds->pdata[0] : NULL;

    list_foreach (const struct run, old, olds)
        if (strcmp(run->unwinder, old->unwinder) == 0)
            partner = old;
    if (!olds->len)
        set_error(error, "the baseline is from other captures: it has no run with the content hash of %s",
                  run->input);
    else if (!partner)
        set_error(error, "the baseline has no run of %s on %s; give both the same name with -u NAME=PATH",
                  run->unwinder, run->input);
    else if (strcmp(run->reference, partner->reference) != 0 || run->samples != partner->samples)
        set_error(error, "the baseline judged %s with another --reference or --only", run->input);
    else
        return partner;
    return NULL;
}

bool baseline_add(struct baseline *baseline, const GPtrArray *old_runs, const GPtrArray *new_runs,
                  GError **error)
{
    list_foreach (const struct run, run, new_runs) {
        const struct run *partner = find_partner(old_runs, new_runs, run, error);

        if (!partner)
            return false;
        compare_runs(baseline, partner, run);
    }
    return true;
}

struct baseline *baseline_compare(const struct results *old, const struct results *new, GError **error)
{
    g_autoptr(baseline_t) baseline = part_new(&baseline_schema);

    return baseline_add(baseline, old->runs, new->runs, error) ? g_steal_pointer(&baseline) : NULL;
}

void baseline_merge(struct baseline *baseline, const struct baseline *other)
{
    for (size_t i = 0; i < LIST_COUNT; i++)
        parts_add_all(&baseline->changes[i], other->changes[i]);
    baseline->no_longer_judged += other->no_longer_judged;
    baseline->by_verdict_alone += other->by_verdict_alone;
    baseline->claiming_less += other->claiming_less;
}

GPtrArray *baseline_newly_broken(const struct baseline *baseline)
{
    GPtrArray *changes = g_ptr_array_new();

    list_foreach (struct change, change, baseline->changes[CHANGE_BROKEN])
        if (!change_is_worse(change))
            g_ptr_array_add(changes, change);
    return changes;
}
