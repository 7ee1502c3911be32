#include "harness/commands/bisect/regression.h"

#include "harness/results/baseline.h"
#include "harness/results/ranges.h"
#include "harness/system/message.h"

/* Samples that are no longer judged are a regression without a finding. */
#define UNJUDGED_ID "unjudged"

static const char *id_of(const struct change *regression)
{
    return regression->finding.id ?: UNJUDGED_ID;
}

static uint64_t count_samples(const struct results *results, const char *id)
{
    uint64_t count = 0;

    list_foreach (const struct run, run, results->runs)
        list_foreach (const struct finding, finding, run->findings)
            count += strcmp(finding->id, id) == 0 ? finding->count : 0;
    return count;
}

/* Adds the findings that have more samples than in `good`, which may be NULL. */
static void add_grown_findings(GPtrArray *regressions, const struct results *good,
                               const struct results *results)
{
    list_foreach (const struct run, run, results->runs)
        list_foreach (const struct finding, finding, run->findings)
            if (!good || count_samples(results, finding->id) > count_samples(good, finding->id))
                g_ptr_array_add(regressions, change_create(run->input, run->arch, run->unwinder, finding,
                                                           finding->ranges));
}

/* A finding is better to follow than a missing verdict, which is mostly the aftermath of a timeout. */
static uint64_t weight_of(gconstpointer item)
{
    const struct finding *finding = *(void *const *)item;

    return finding->id ? finding->count : 0;
}

static gint heaviest_first(gconstpointer left, gconstpointer right)
{
    return (weight_of(left) < weight_of(right)) - (weight_of(left) > weight_of(right));
}

static GPtrArray *list_regressions(const struct regression_search *wanted, const struct results *results,
                                   GError **error)
{
    g_autoptr(GPtrArray) regressions = g_ptr_array_new_with_free_func(part_release);

    if (wanted->good && !wanted->is_recorded_afresh) {
        g_autoptr(baseline_t) baseline = baseline_compare(wanted->good, results, error);

        if (!baseline)
            return NULL;
        parts_add_all(&regressions, baseline->changes[CHANGE_BROKEN]);
    } else {
        add_grown_findings(regressions, wanted->good, results);
    }
    g_ptr_array_sort(regressions, heaviest_first);
    return g_steal_pointer(&regressions);
}

bool regression_choose(struct regression_search *wanted, GError **error)
{
    wanted->regressions = list_regressions(wanted, wanted->bad, error);
    list_foreach (const struct change, regression, wanted->regressions)
        if (!wanted->followed && (!wanted->id || strcmp(id_of(regression), wanted->id) == 0))
            wanted->followed = regression;
    return wanted->regressions;
}

void regression_search_clear(struct regression_search *wanted)
{
    g_clear_pointer(&wanted->regressions, g_ptr_array_unref);
}

/* How many of the followed samples a regression has, and the first of them. */
static uint64_t count_followed_samples(const struct regression_search *wanted,
                                       const struct change *regression, uint64_t *first)
{
    const GArray *followed = wanted->followed->finding.ranges;
    const GArray *others = regression->finding.ranges;
    uint64_t count = 0;

    if (strcmp(regression->arch, wanted->followed->arch) != 0)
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

static enum presence hidden_by(const struct change *regression, GError **error)
{
    g_autofree char *description = regression_describe(regression);

    set_error(error, "another fault is in the way: %s", description);
    return REGRESSION_HIDDEN;
}

/* Absent only if some followed sample is as good as it was: failing in another way proves nothing. */
static enum presence look_at_samples(const struct regression_search *wanted, const GPtrArray *regressions,
                                     struct change **shown, GError **error)
{
    const struct change *cover = NULL;
    uint64_t covered = 0;

    list_foreach (struct change, regression, regressions) {
        uint64_t first = 0;
        uint64_t count = count_followed_samples(wanted, regression, &first);

        if (count > 0 && strcmp(id_of(regression), id_of(wanted->followed)) == 0) {
            *shown = part_hold(regression);
            regression->finding.first_sample = first;
            return REGRESSION_PRESENT;
        }
        covered += count;
        cover = count > 0 && !cover ? regression : cover;
    }
    if (cover && covered >= wanted->followed->finding.count)
        return hidden_by(cover, error);
    return REGRESSION_ABSENT;
}

/* Where the followed samples are known, any verdict will do: they need not be correct at the good end. */
static bool proves_anything(const struct results *results, bool needs_correct)
{
    list_foreach (struct run, run, results->runs)
        if (needs_correct ? run->outcomes[OUTCOME_CORRECT] : run_judged_count(run))
            return true;
    return false;
}

/* Without the samples to go by, a crash or a fault in the same function, seen at neither end, may hide it. */
static bool may_hide(const struct regression_search *wanted, const struct change *regression)
{
    return wanted->followed && count_samples(wanted->bad, id_of(regression)) == 0 &&
           (outcome_is_fatal(regression->finding.outcome) ||
            g_strcmp0(regression->finding.symbol, wanted->followed->finding.symbol) == 0);
}

enum presence regression_look_for(const struct regression_search *wanted, const struct results *results,
                                  struct change **shown, GError **error)
{
    g_autoptr(GPtrArray) regressions = list_regressions(wanted, results, error);
    const char *id = wanted->followed ? id_of(wanted->followed) : wanted->id;

    if (!regressions)
        return REGRESSION_ERROR;
    if (id && strcmp(id, UNJUDGED_ID) != 0 && !proves_anything(results, false)) {
        set_error(error, "no sample is judged");
        return REGRESSION_HIDDEN;
    }
    if (wanted->followed && !wanted->is_recorded_afresh)
        return look_at_samples(wanted, regressions, shown, error);
    list_foreach (struct change, regression, regressions) {
        if (!id || strcmp(id_of(regression), id) == 0) {
            *shown = part_hold(regression);
            return REGRESSION_PRESENT;
        }
    }
    list_foreach (struct change, regression, regressions)
        if (may_hide(wanted, regression))
            return hidden_by(regression, error);
    if (proves_anything(results, true))
        return REGRESSION_ABSENT;
    set_error(error, "no sample is correct, so the finding may only be hidden");
    return REGRESSION_HIDDEN;
}

char *regression_describe(const struct change *regression)
{
    uint64_t count = regression->finding.count;
    const char *plural = count == 1 ? "" : "s";
    bool is_worse = change_is_worse(regression);

    if (!regression->finding.id)
        return g_strdup_printf("%" PRIu64 " sample%s no longer judged [%s]", count, plural,
                               id_of(regression));
    return g_strdup_printf("%" PRIu64 " sample%s %s%s (%s) in %s, %s [%s]", count, plural,
                           is_worse ? "worse: " : "", outcome_name(regression->finding.outcome),
                           cause_name(regression->finding.cause), regression->finding.symbol,
                           regression->finding.module, id_of(regression));
}
