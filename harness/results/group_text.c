#include "harness/results/group_text.h"

#include "harness/results/features.h"

static const char *const symptoms[OUTCOME_COUNT] = {
    [OUTCOME_SHORT] = "stops early",
    [OUTCOME_WRONG_FRAME] = "gives a wrong frame",
    [OUTCOME_WRONG_REGISTER] = "gives a wrong register",
    [OUTCOME_EXTRA] = "goes past the root",
    [OUTCOME_CRASH] = "crashes",
    [OUTCOME_TIMEOUT] = "hangs",
};

static void append_list(GString *text, const GPtrArray *words, const char *last_joint)
{
    list_foreach (const char, word, words) {
        g_string_append(text, word_index == 0 ? "" : word_index + 1 < words->len ? ", " : last_joint);
        g_string_append(text, word);
    }
}

GPtrArray *group_symbols(const struct failure_group *group)
{
    g_autoptr(GHashTable) met = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *symbols = g_ptr_array_new();

    list_foreach (const struct change, member, group->findings)
        if (g_hash_table_add(met, member->finding.symbol))
            g_ptr_array_add(symbols, member->finding.symbol);
    texts_sort(symbols);
    return symbols;
}

char *group_compose_sentence(const struct failure_group *group)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) verbs = NULL, clauses = NULL, excuses = NULL, symbols = group_symbols(group);

    list_foreach (const char, outcome, group->outcomes)
        texts_add(&verbs, "%s", symptoms[outcome_by_name(outcome)]);
    list_foreach (const char, feature, group->features)
        list_add(&clauses, feature_describe(feature), g_free);
    list_foreach (const char, cause, group->causes)
        if (!cause_is_in(cause_by_name(cause), CAUSE_BIT(CAUSE_UNWINDER) | CAUSE_BIT(CAUSE_GUESS)))
            texts_add(&excuses, "%s", cause);
    g_string_append(text, "On ");
    append_list(text, group->architectures, " and ");
    g_string_append_printf(text, ", %s ", group->unwinder);
    append_list(text, verbs, " or ");
    if (clauses)
        append_list(g_string_append(text, " where "), clauses, " and ");
    else if (symbols->len == 1)
        g_string_append_printf(text, " in %s", (const char *)symbols->pdata[0]);
    else if (cause_is_in(cause_by_name(group->causes->pdata[0]), RECOVERY_CAUSES))
        g_string_append(text, " where the tables have no right row");
    else
        g_string_append(text, " at steps that no feature sets apart");
    if (excuses) {
        append_list(g_string_append(text, " (cause: "), excuses, " or ");
        g_string_append_c(text, ')');
    }
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

char *group_describe_extent(const struct failure_group *group)
{
    g_autoptr(GPtrArray) symbols = group_symbols(group);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%" PRIu64 " sample%s in %u function%s", group->count, group->count == 1 ? "" : "s",
                    symbols->len, symbols->len == 1 ? "" : "s");
    if (group->failed_places)
        g_string_append_printf(text, "; such a step fails at %" PRIu64 " of %" PRIu64 " places",
                               group->failed_places, group->failed_places + group->passed_places);
    return g_string_free(text, FALSE);
}

char *group_describe_example(const struct failure_group *group)
{
    const struct group_example *example = group->example;
    GString *text = g_string_new(NULL);

    g_string_printf(text, "sample %" PRIu64 " of %s, in %s", example->sample, example->input,
                    example->symbol);
    if (example->depth)
        g_string_append_printf(text, ", %" PRIu64 " frame%s deep", example->depth,
                               example->depth == 1 ? "" : "s");
    return g_string_free(text, FALSE);
}
