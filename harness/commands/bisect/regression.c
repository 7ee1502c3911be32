#include "harness/commands/bisect/regression.h"

#include "harness/results/baseline.h"
#include "harness/results/ranges.h"
#include "harness/system/message.h"

/* Samples that are no longer judged are a regression without a finding. */
#define UNJUDGED_ID "unjudged"

static const char *id_of(const json_t *regression)
{
    return json_member_text(regression, "id") ?: UNJUDGED_ID;
}

static bool same_text(const json_t *left, const json_t *right, const char *key)
{
    return g_strcmp0(json_member_text(left, key), json_member_text(right, key)) == 0;
}

static json_int_t count_samples(const json_t *results, const char *id)
{
    json_int_t count = 0;
    json_t *run, *finding;
    size_t i, j;

    json_array_foreach (json_object_get(results, "runs"), i, run)
        json_array_foreach (json_object_get(run, "findings"), j, finding)
            count += strcmp(id_of(finding), id) == 0 ? member_count(finding, "count") : 0;
    return count;
}

/* The findings that have more samples than in `good`, which may be NULL. */
static json_t *list_grown_findings(const json_t *good, const json_t *results)
{
    json_t *grown = json_array();
    json_t *run, *finding;
    size_t i, j;

    json_array_foreach (json_object_get(results, "runs"), i, run) {
        json_array_foreach (json_object_get(run, "findings"), j, finding) {
            if (good && count_samples(results, id_of(finding)) <= count_samples(good, id_of(finding)))
                continue;

            json_t *regression = json_copy(finding);

            json_object_set(regression, "input", json_object_get(run, "input"));
            json_object_set(regression, "arch", json_object_get(run, "arch"));
            json_array_append_new(grown, regression);
        }
    }
    return grown;
}

/* A finding is better to follow than a missing verdict, which is mostly the aftermath of a timeout. */
static json_int_t weight_of(const json_t *regression)
{
    return json_member_text(regression, "id") ? member_count(regression, "count") : 0;
}

static json_t *list_regressions(const struct regression_search *wanted, const json_t *results, GError **error)
{
    bool by_sample = wanted->good && !wanted->is_recorded_afresh;
    g_autoptr(json_t) baseline = by_sample ? baseline_compare(wanted->good, results, error) : NULL;
    g_autoptr(json_t) found = by_sample ? json_incref(json_object_get(baseline, "broken"))
                                        : list_grown_findings(wanted->good, results);
    json_t *sorted = found ? json_array() : NULL;
    json_t *regression;
    size_t index;

    json_array_foreach (found, index, regression) {
        size_t place = index;

        while (place > 0 && weight_of(json_array_get(sorted, place - 1)) < weight_of(regression))
            place--;
        json_array_insert(sorted, place, regression);
    }
    return sorted;
}

bool regression_choose(struct regression_search *wanted, GError **error)
{
    json_t *regression;
    size_t index;

    wanted->regressions = list_regressions(wanted, wanted->bad, error);
    json_array_foreach (wanted->regressions, index, regression)
        if (!wanted->followed && (!wanted->id || strcmp(id_of(regression), wanted->id) == 0))
            wanted->followed = regression;
    return wanted->regressions;
}

void regression_search_clear(struct regression_search *wanted)
{
    json_decref(wanted->regressions);
}

/* How many of the followed samples a regression has, and the first of them. */
static uint64_t count_followed_samples(const struct regression_search *wanted, const json_t *regression,
                                       uint64_t *first)
{
    g_autoptr(GArray) followed = ranges_from_json(json_object_get(wanted->followed, "ranges"));
    g_autoptr(GArray) others = ranges_from_json(json_object_get(regression, "ranges"));
    uint64_t count = 0;

    if (!same_text(regression, wanted->followed, "arch"))
        return 0;
    for (guint i = 0, j = 0; i < followed->len && j < others->len;) {
        struct range left = g_array_index(followed, struct range, i);
        struct range right = g_array_index(others, struct range, j);
        struct range both = {MAX(left.first, right.first), MIN(left.last, right.last)};

        if (both.first <= both.last) {
            *first = count ? *first : both.first;
            count += both.last - both.first + 1;
        }
        if (left.last < right.last)
            i++;
        else
            j++;
    }
    return count;
}

static enum presence hidden_by(const json_t *regression, GError **error)
{
    g_autofree char *description = regression_describe(regression);

    set_error(error, "another fault is in the way: %s", description);
    return REGRESSION_HIDDEN;
}

/* Absent only if some followed sample is as good as it was: failing in another way proves nothing. */
static enum presence look_at_samples(const struct regression_search *wanted, const json_t *regressions,
                                     json_t **shown, GError **error)
{
    const json_t *cover = NULL;
    uint64_t covered = 0;
    json_t *regression;
    size_t index;

    json_array_foreach (regressions, index, regression) {
        uint64_t first = 0;
        uint64_t count = count_followed_samples(wanted, regression, &first);

        if (count > 0 && strcmp(id_of(regression), id_of(wanted->followed)) == 0) {
            *shown = json_incref(regression);
            json_object_set_new(regression, "first_sample", json_integer((json_int_t)first));
            return REGRESSION_PRESENT;
        }
        covered += count;
        cover = count > 0 && !cover ? regression : cover;
    }
    if (covered >= (uint64_t)member_count(wanted->followed, "count"))
        return hidden_by(cover, error);
    return REGRESSION_ABSENT;
}

/* Where the followed samples are known, any verdict will do: they need not be correct at the good end. */
static bool proves_anything(const json_t *results, bool needs_correct)
{
    json_t *run;
    size_t index;

    json_array_foreach (json_object_get(results, "runs"), index, run)
        if (needs_correct ? run_outcome_count(run, OUTCOME_CORRECT) : run_judged_count(run))
            return true;
    return false;
}

/* Without the samples to go by, a crash or a fault in the same function, seen at neither end, may hide it. */
static bool may_hide(const struct regression_search *wanted, const json_t *regression)
{
    return wanted->followed && count_samples(wanted->bad, id_of(regression)) == 0 &&
           (outcome_is_fatal(finding_outcome(regression)) ||
            same_text(regression, wanted->followed, "symbol"));
}

enum presence regression_look_for(const struct regression_search *wanted, const json_t *results,
                                  json_t **shown, GError **error)
{
    g_autoptr(json_t) regressions = list_regressions(wanted, results, error);
    const char *id = wanted->followed ? id_of(wanted->followed) : wanted->id;
    json_t *regression;
    size_t index;

    if (!regressions)
        return REGRESSION_ERROR;
    if (id && strcmp(id, UNJUDGED_ID) != 0 && !proves_anything(results, false)) {
        set_error(error, "no sample is judged");
        return REGRESSION_HIDDEN;
    }
    if (wanted->followed && !wanted->is_recorded_afresh)
        return look_at_samples(wanted, regressions, shown, error);
    json_array_foreach (regressions, index, regression) {
        if (!id || strcmp(id_of(regression), id) == 0) {
            *shown = json_incref(regression);
            return REGRESSION_PRESENT;
        }
    }
    json_array_foreach (regressions, index, regression)
        if (may_hide(wanted, regression))
            return hidden_by(regression, error);
    if (proves_anything(results, true))
        return REGRESSION_ABSENT;
    set_error(error, "no sample is correct, so the finding may only be hidden");
    return REGRESSION_HIDDEN;
}

char *regression_describe(const json_t *regression)
{
    json_int_t count = member_count(regression, "count");
    const char *plural = count == 1 ? "" : "s";
    bool is_worse = g_strcmp0(json_member_text(regression, "change"), "worse") == 0;

    if (!json_member_text(regression, "id"))
        return g_strdup_printf("%lld sample%s no longer judged [%s]", count, plural, id_of(regression));
    return g_strdup_printf("%lld sample%s %s%s (%s) in %s, %s [%s]", count, plural, is_worse ? "worse: " : "",
                           json_member_text(regression, "outcome"), json_member_text(regression, "cause"),
                           json_member_text(regression, "symbol"), json_member_text(regression, "module"),
                           id_of(regression));
}
