#include "harness/results/baseline.h"

#include "harness/results/ranges.h"
#include "harness/system/message.h"

/* A stretch of samples with one verdict. */
struct stretch {
    struct range range;
    const json_t *finding; /* NULL if they are correct */
};

/* How bad a verdict is. Within one level of blame, a wrong answer is worse than a missing one. */
enum rank {
    RANK_CORRECT,
    RANK_EXCUSED_SHORT,
    RANK_EXCUSED_WRONG,
    RANK_SHORT,
    RANK_WRONG,
    RANK_FATAL,
};

static enum rank rank_of(const json_t *finding)
{
    if (!finding)
        return RANK_CORRECT;
    if (outcome_is_fatal(finding_outcome(finding)))
        return RANK_FATAL;
    return (cause_is_in(finding_cause(finding), UNWINDER_CAUSES) ? RANK_SHORT : RANK_EXCUSED_SHORT) +
           (finding_outcome(finding) != OUTCOME_SHORT);
}

static void add_stretches(GArray *stretches, const json_t *range_list, const json_t *finding)
{
    g_autoptr(GArray) ranges = ranges_from_json(range_list);

    for (guint i = 0; i < ranges->len; i++) {
        struct stretch stretch = {g_array_index(ranges, struct range, i), finding};

        g_array_append_val(stretches, stretch);
    }
}

static gint compare_stretches(gconstpointer left, gconstpointer right)
{
    uint64_t left_first = ((const struct stretch *)left)->range.first;
    uint64_t right_first = ((const struct stretch *)right)->range.first;

    return (left_first > right_first) - (left_first < right_first);
}

/* In order, and ending with one that no sample reaches. Samples that were not judged are in none. */
static GArray *list_stretches(const json_t *run)
{
    GArray *stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch));
    struct stretch end = {{UINT64_MAX, UINT64_MAX}, NULL};
    size_t index;
    json_t *finding;

    add_stretches(stretches, json_object_get(run, "correct_ranges"), NULL);
    json_array_foreach (json_object_get(run, "findings"), index, finding)
        add_stretches(stretches, json_object_get(finding, "ranges"), finding);
    g_array_sort(stretches, compare_stretches);
    return g_array_append_val(stretches, end);
}

/* The findings under which samples changed, in the order met, and their samples. */
struct changes {
    GPtrArray *findings, *samples;
};

static void note_change(struct changes *changes, const json_t *finding, uint64_t first, uint64_t last)
{
    guint index;

    if (!g_ptr_array_find(changes->findings, finding, &index)) {
        index = changes->findings->len;
        g_ptr_array_add(changes->findings, (gpointer)finding);
        g_ptr_array_add(changes->samples, ranges_new());
    }
    ranges_add(changes->samples->pdata[index], first, last);
}

static void copy_members(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_set(to, *keys, json_object_get(from, *keys) ?: json_null());
}

static void list_changes(json_t *list, const json_t *run, const struct changes *changes)
{
    for (guint i = 0; i < changes->findings->len; i++) {
        const GArray *samples = changes->samples->pdata[i];
        json_t *entry = json_object();

        copy_members(entry, run, (const char *[]){"input", "arch", "unwinder", NULL});
        copy_members(entry, changes->findings->pdata[i],
                     (const char *[]){"id", "outcome", "cause", "module", "symbol", NULL});
        if (!changes->findings->pdata[i])
            json_object_set_new(entry, "outcome", json_string(outcome_name(OUTCOME_UNJUDGED)));
        json_object_update_new(entry, json_pack("{s:I, s:I, s:o}", "count", (json_int_t)ranges_count(samples),
                                                "first_sample",
                                                (json_int_t)g_array_index(samples, struct range, 0).first,
                                                "ranges", ranges_to_json(samples)));
        json_array_append_new(list, entry);
    }
}

static void find_changes(const json_t *old_run, const json_t *new_run, struct changes *broken,
                         struct changes *fixed)
{
    g_autoptr(GArray) old_stretches = list_stretches(old_run), new_stretches = list_stretches(new_run);
    const struct stretch *old = (struct stretch *)old_stretches->data,
                         *new = (struct stretch *)new_stretches->data;

    for (uint64_t first = 0, last = 0; last != UINT64_MAX - 1; first = last + 1) {
        while (old->range.last < first)
            old++;
        while (new->range.last < first)
            new ++;

        bool was_judged = old->range.first <= first, is_judged = new->range.first <= first;
        enum rank before = was_judged ? rank_of(old->finding) : RANK_EXCUSED_WRONG;

        last = MIN(was_judged ? old->range.last : old->range.first - 1,
                   is_judged ? new->range.last : new->range.first - 1);
        if (is_judged ? rank_of(new->finding) > before : before == RANK_CORRECT)
            note_change(broken, is_judged ? new->finding : NULL, first, last);
        else if (is_judged && was_judged && rank_of(new->finding) < before)
            note_change(fixed, old->finding, first, last);
    }
}

static void compare_runs(json_t *baseline, const json_t *old_run, const json_t *new_run)
{
    g_autoptr(GPtrArray) broken_findings = g_ptr_array_new(), fixed_findings = g_ptr_array_new();
    g_autoptr(GPtrArray) broken_samples = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) fixed_samples = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    struct changes broken = {broken_findings, broken_samples}, fixed = {fixed_findings, fixed_samples};

    find_changes(old_run, new_run, &broken, &fixed);
    list_changes(json_object_get(baseline, "broken"), new_run, &broken);
    list_changes(json_object_get(baseline, "fixed"), new_run, &fixed);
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

json_t *baseline_compare(const json_t *old_results, const json_t *new_results, GError **error)
{
    g_autoptr(json_t) baseline = json_pack("{s:[], s:[]}", "broken", "fixed");
    size_t index;
    json_t *run;

    json_array_foreach (json_object_get(new_results, "runs"), index, run) {
        const json_t *partner = find_partner(old_results, new_results, run, error);

        if (!partner)
            return NULL;
        compare_runs(baseline, partner, run);
    }
    return g_steal_pointer(&baseline);
}
