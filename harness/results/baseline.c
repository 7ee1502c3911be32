#include "harness/results/baseline.h"

#include "harness/results/sample_change.h"
#include "harness/system/message.h"

static const char *const list_names[] = {[CHANGE_BROKEN] = "broken",
                                         [CHANGE_WORSE] = "worse",
                                         [CHANGE_BETTER] = "better",
                                         [CHANGE_FIXED] = "fixed",
                                         [CHANGE_STILL_FAILING] = "still_failing"};
static const char *const count_names[] = {"no_longer_judged", "by_verdict_alone", "claiming_less"};

#define LIST_COUNT G_N_ELEMENTS(list_names)

/* Samples in a row that share a verdict, or their right values. */
struct stretch {
    struct range range;
    const json_t *finding;
    struct right_values values;
};

/* Reads a run from its first sample to its last. */
struct reader {
    const json_t *run;
    GArray *verdicts, *values; /* of struct stretch */
    guint next_verdict, next_values;
};

/* Takes the ranges. */
static void add_stretches(GArray *stretches, GArray *ranges, struct stretch stretch)
{
    for (guint i = 0; i < ranges->len; i++) {
        stretch.range = g_array_index(ranges, struct range, i);
        g_array_append_val(stretches, stretch);
    }
    g_array_unref(ranges);
}

static gint compare_stretches(gconstpointer left, gconstpointer right)
{
    uint64_t left_first = ((const struct stretch *)left)->range.first;
    uint64_t right_first = ((const struct stretch *)right)->range.first;

    return (left_first > right_first) - (left_first < right_first);
}

static void reader_init(struct reader *reader, const json_t *run)
{
    size_t index;
    json_t *member;

    *reader = (struct reader){.run = run,
                              .verdicts = g_array_new(FALSE, FALSE, sizeof(struct stretch)),
                              .values = g_array_new(FALSE, FALSE, sizeof(struct stretch))};
    add_stretches(reader->verdicts, ranges_from_json(json_object_get(run, "correct_ranges")),
                  (struct stretch){0});
    json_array_foreach (json_object_get(run, "findings"), index, member)
        add_stretches(reader->verdicts, ranges_from_json(json_object_get(member, "ranges")),
                      (struct stretch){.finding = member});
    json_array_foreach (json_object_get(run, "right_values"), index, member) {
        struct stretch stretch = {0};
        GArray *ranges = right_values_from_json(member, &stretch.values);

        add_stretches(reader->values, ranges, stretch);
    }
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
    bool may_be_unasked = !verdict && !values && run_outcome_count(reader->run, OUTCOME_UNASKED);

    return (struct standing){.is_judged = verdict,
                             .finding = verdict ? verdict->finding : NULL,
                             .has_values = json_object_get(reader->run, "right_values") && !may_be_unasked,
                             .values = values ? values->values : (struct right_values){0}};
}

/* The findings under which samples changed in one way, in the order met, and their samples. */
struct changes {
    GPtrArray *findings;
    GHashTable *samples;
};

static void note_change(struct changes *changes, const json_t *finding, struct range span)
{
    if (!g_hash_table_contains(changes->samples, finding)) {
        g_ptr_array_add(changes->findings, (gpointer)finding);
        g_hash_table_insert(changes->samples, (gpointer)finding, ranges_new());
    }
    ranges_add(g_hash_table_lookup(changes->samples, finding), span.first, span.last);
}

static void copy_members(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_set(to, *keys, json_object_get(from, *keys) ?: json_null());
}

static void list_changes(json_t *baseline, const json_t *run, enum change change,
                         const struct changes *changes)
{
    for (guint i = 0; i < changes->findings->len; i++) {
        const json_t *finding = changes->findings->pdata[i];
        const GArray *samples = g_hash_table_lookup(changes->samples, finding);
        json_t *entry = json_pack("{s:s}", "change", list_names[change]);

        copy_members(entry, run, (const char *[]){"input", "arch", "unwinder", NULL});
        copy_members(entry, finding, (const char *[]){"id", "outcome", "cause", "module", "symbol", NULL});
        if (!finding)
            json_object_set_new(entry, "outcome", json_string(outcome_name(OUTCOME_UNJUDGED)));
        json_object_update_new(entry, json_pack("{s:I, s:I, s:o}", "count", (json_int_t)ranges_count(samples),
                                                "first_sample",
                                                (json_int_t)g_array_index(samples, struct range, 0).first,
                                                "ranges", ranges_to_json(samples)));
        results_append(baseline, list_names[change], entry);
        /* Scripts rely on "broken" to hold every regression. */
        if (change == CHANGE_WORSE)
            results_append(baseline, list_names[CHANGE_BROKEN], json_incref(entry));
    }
}

static void add_count(json_t *baseline, const char *name, uint64_t count)
{
    json_object_set_new(baseline, name, json_integer((json_int_t)(member_count(baseline, name) + count)));
}

static void compare_span(json_t *baseline, struct changes *changes, const struct standing *old,
                         const struct standing *new, struct range span)
{
    enum change change = sample_change(old, new);
    uint64_t count = span.last - span.first + 1;

    if (change < LIST_COUNT)
        note_change(&changes[change], change == CHANGE_FIXED ? old->finding : new->finding, span);
    if (change == CHANGE_NO_LONGER_JUDGED)
        add_count(baseline, "no_longer_judged", count);
    if (old->finding && new->finding && !(old->has_values && new->has_values))
        add_count(baseline, "by_verdict_alone", count);
    if (sample_claims_less(old, new))
        add_count(baseline, "claiming_less", count);
}

static void compare_runs(json_t *baseline, const json_t *old_run, const json_t *new_run)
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

static bool same_member(const json_t *left, const json_t *right, const char *key)
{
    return json_is_string(json_object_get(left, key)) &&
           json_equal(json_object_get(left, key), json_object_get(right, key));
}

/* The runs of the same samples as `run`. */
static GPtrArray *runs_beside(const json_t *results, const json_t *run)
{
    GPtrArray *found = g_ptr_array_new();
    size_t index;
    json_t *other;

    json_array_foreach (json_object_get(results, "runs"), index, other)
        if (same_member(run, other, "capture_hash") && same_member(run, other, "arch"))
            g_ptr_array_add(found, other);
    return found;
}

static const json_t *find_partner(const json_t *old_results, const json_t *new_results, const json_t *run,
                                  GError **error)
{
    g_autoptr(GPtrArray) olds = runs_beside(old_results, run), news = runs_beside(new_results, run);
    const json_t *partner = olds->len == 1 && news->len == 1 ? olds->pdata[0] : NULL;
    const char *input = json_member_text(run, "input");

    for (guint i = 0; i < olds->len; i++)
        if (same_member(run, olds->pdata[i], "unwinder"))
            partner = olds->pdata[i];
    if (!olds->len)
        set_error(error, "the baseline is from other captures: it has no run with the content hash of %s",
                  input);
    else if (!partner)
        set_error(error, "the baseline has no run of %s on %s; give both the same name with -u NAME=PATH",
                  json_member_text(run, "unwinder"), input);
    else if (!same_member(run, partner, "reference") ||
             member_count(run, "samples") != member_count(partner, "samples"))
        set_error(error, "the baseline judged %s with another --reference or --only", input);
    else
        return partner;
    return NULL;
}

json_t *baseline_create(void)
{
    json_t *baseline = json_object();

    for (size_t i = 0; i < LIST_COUNT; i++)
        json_object_set_new(baseline, list_names[i], json_array());
    for (size_t i = 0; i < G_N_ELEMENTS(count_names); i++)
        add_count(baseline, count_names[i], 0);
    return baseline;
}

bool baseline_add(json_t *baseline, const json_t *old_results, const json_t *new_results, GError **error)
{
    size_t index;
    json_t *run;

    json_array_foreach (json_object_get(new_results, "runs"), index, run) {
        const json_t *partner = find_partner(old_results, new_results, run, error);

        if (!partner)
            return false;
        compare_runs(baseline, partner, run);
    }
    return true;
}

json_t *baseline_compare(const json_t *old_results, const json_t *new_results, GError **error)
{
    g_autoptr(json_t) baseline = baseline_create();

    return baseline_add(baseline, old_results, new_results, error) ? g_steal_pointer(&baseline) : NULL;
}

void baseline_merge(json_t *baseline, const json_t *other)
{
    for (size_t i = 0; i < LIST_COUNT; i++)
        json_array_extend(json_object_get(baseline, list_names[i]), json_object_get(other, list_names[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(count_names); i++)
        add_count(baseline, count_names[i], member_count(other, count_names[i]));
}

json_t *baseline_newly_broken(const json_t *baseline)
{
    json_t *entries = json_array(), *entry;
    size_t index;

    json_array_foreach (json_object_get(baseline, "broken"), index, entry)
        if (g_strcmp0(json_member_text(entry, "change"), list_names[CHANGE_WORSE]) != 0)
            json_array_append(entries, entry);
    return entries;
}
