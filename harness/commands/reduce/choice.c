#include "harness/commands/reduce/choice.h"

#include "harness/results/results.h"
#include "harness/system/message.h"

#define MAX_FINDINGS_LISTED 12

static const char *id_of(const struct choice *choice)
{
    return json_member_text(choice->finding, "id");
}

char *choice_describe(const struct choice *choice)
{
    const json_t *finding = choice->finding;

    return g_strdup_printf("%s: %s (%s) in %s:%s", json_member_text(choice->run, "unwinder"),
                           json_member_text(finding, "outcome"), json_member_text(finding, "cause"),
                           json_member_text(finding, "module"), json_member_text(finding, "symbol"));
}

static int rank_of(const struct choice *choice)
{
    enum cause cause = finding_cause(choice->finding);

    return (cause == CAUSE_UNWINDER) + cause_is_in(cause, UNWINDER_CAUSES);
}

static int best_first(const void *left, const void *right)
{
    const struct choice *first = left, *second = right;
    json_int_t first_count = member_count(first->finding, "count");
    json_int_t second_count = member_count(second->finding, "count");

    if (rank_of(first) != rank_of(second))
        return rank_of(second) - rank_of(first);
    return (first_count < second_count) - (first_count > second_count);
}

static GArray *findings_starting_with(const json_t *results, const char *id)
{
    GArray *matches = g_array_new(FALSE, FALSE, sizeof(struct choice));
    size_t run_index, finding_index;
    json_t *run, *finding;

    json_array_foreach (json_object_get(results, "runs"), run_index, run) {
        json_array_foreach (json_object_get(run, "findings"), finding_index, finding) {
            struct choice match = {run, finding};

            if (g_str_has_prefix(id_of(&match), id))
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

        g_string_append_printf(text, "\n  %s  %s, first at sample %lld", id_of(choice), description,
                               (long long)member_count(choice->finding, "first_sample"));
    }
    if (choices->len > MAX_FINDINGS_LISTED)
        g_string_append_printf(text, "\n  and %u more", choices->len - MAX_FINDINGS_LISTED);
    return g_string_free(text, FALSE);
}

static bool fail_without_match(const json_t *results, const char *id, GError **error)
{
    g_autoptr(GArray) all = findings_starting_with(results, "");
    g_autofree char *list = list_from(all, 0);

    return fail(error, "there is no finding %s; give the -u, --symfs and --reference that `check` had. %s%s",
                id, all->len ? "With these options, the findings are:" : "With these options, there are none",
                list);
}

bool choose_finding(const json_t *results, const char *id, struct choice *choice, GError **error)
{
    g_autoptr(GArray) matches = findings_starting_with(results, id);

    if (matches->len == 0)
        return fail_without_match(results, id, error);
    *choice = g_array_index(matches, struct choice, 0);

    g_autofree char *all = list_from(matches, 0);
    g_autofree char *others = list_from(matches, 1);

    for (size_t i = 1; i < matches->len; i++)
        if (strcmp(id_of(&g_array_index(matches, struct choice, i)), id_of(choice)) != 0)
            return fail(error, "several findings start with %s:%s", id, all);
    if (matches->len > 1)
        message("these have the same ID; to reduce one of them instead, give -u and --sample:%s", others);
    return true;
}
