#include "harness/commands/reduce/choice.h"

#include "harness/system/message.h"

#define MAX_FINDINGS_LISTED 12

char *choice_describe(const struct choice *choice)
{
    const struct finding *finding = choice->finding;

    return g_strdup_printf("%s: %s (%s) in %s:%s", choice->run->unwinder, outcome_name(finding->outcome),
                           cause_name(finding->cause), finding->module, finding->symbol);
}

static int rank_of(const struct choice *choice)
{
    enum cause cause = choice->finding->cause;

    return (cause == CAUSE_UNWINDER) + cause_is_in(cause, UNWINDER_CAUSES);
}

static int best_first(const void *left, const void *right)
{
    const struct choice *first = left, *second = right;
    uint64_t first_count = first->finding->count;
    uint64_t second_count = second->finding->count;

    if (rank_of(first) != rank_of(second))
        return rank_of(second) - rank_of(first);
    return (first_count < second_count) - (first_count > second_count);
}

static GArray *findings_starting_with(const struct results *results, const char *id)
{
    GArray *matches = g_array_new(FALSE, FALSE, sizeof(struct choice));

    list_foreach (struct run, run, results->runs) {
        list_foreach (struct finding, finding, run->findings) {
            struct choice match = {run, finding};

            if (g_str_has_prefix(finding->id, id))
                g_array_append_val(matches, match);
        }
    }
    g_array_sort(matches, best_first);
    return matches;
}

static char *list_from(const GArray *choices, size_t first)
{
    GString *text = g_string_new(NULL);

    for (size_t i = first; i < MIN(choices->len, MAX_FINDINGS_LISTED); i++) {
        const struct choice *choice = &g_array_index(choices, struct choice, i);
        g_autofree char *description = choice_describe(choice);

        g_string_append_printf(text, "\n  %s  %s, first at sample %" PRIu64, choice->finding->id, description,
                               choice->finding->first_sample);
    }
    if (choices->len > MAX_FINDINGS_LISTED)
        g_string_append_printf(text, "\n  and %u more", choices->len - MAX_FINDINGS_LISTED);
    return g_string_free(text, FALSE);
}

static bool fail_without_match(const struct results *results, const char *id, GError **error)
{
    g_autoptr(GArray) all = findings_starting_with(results, "");
    g_autofree char *list = list_from(all, 0);

    return fail(error, "there is no finding %s; give the -u, --symfs and --reference that `check` had. %s%s",
                id, all->len ? "With these options, the findings are:" : "With these options, there are none",
                list);
}

bool choose_finding(const struct results *results, const char *id, struct choice *choice, GError **error)
{
    g_autoptr(GArray) matches = findings_starting_with(results, id);

    if (matches->len == 0)
        return fail_without_match(results, id, error);
    *choice = g_array_index(matches, struct choice, 0);

    g_autofree char *all = list_from(matches, 0);
    g_autofree char *others = list_from(matches, 1);

    for (size_t i = 1; i < matches->len; i++)
        if (strcmp(g_array_index(matches, struct choice, i).finding->id, choice->finding->id) != 0)
            return fail(error, "several findings start with %s:%s", id, all);
    if (matches->len > 1)
        message("these have the same ID; to reduce one of them instead, give -u and --sample:%s", others);
    return true;
}
