#include "harness/results/proposal.h"

/*
 * `proposed` maps the text of each new entry to it. An entry that is only about frozen captures has a count.
 */
static void propose(json_t *entries, json_t *proposed, const struct run *run, const struct finding *finding)
{
    g_autoptr(json_t) entry = json_pack(
        "{s:s, s:s, s:s, s:s, s:s*, s:s, s:s, s:s, s:s, s:s}", "unwinder", run->unwinder, "min_version",
        run->unwinder_version, "max_version", run->unwinder_version, "arch", run->arch, "target", run->target,
        "outcome", outcome_name(finding->outcome), "cause", cause_name(finding->cause), "module",
        finding->module, "symbol", finding->symbol, "reason", "");
    g_autofree char *key = json_dumps(entry, JSON_COMPACT);
    json_t *earlier = json_object_get(proposed, key), *earlier_count = json_object_get(earlier, "count");

    if (!earlier) {
        json_object_set(proposed, key, entry);
        json_array_append(entries, entry);
    }
    if (run_is_frozen(run) && (!earlier || earlier_count))
        json_object_set_new(earlier ?: entry, "count",
                            json_integer(json_integer_value(earlier_count) + (json_int_t)finding->count));
    else
        json_object_del(earlier, "count");
}

bool proposal_write(const char *path, const GPtrArray *expectations, const struct results *results,
                    GError **error)
{
    json_t *entries = json_array();
    g_autoptr(json_t) file =
        json_pack("{s:i, s:o}", "version", EXPECTATIONS_VERSION, "expectations", entries);
    g_autoptr(json_t) proposed = json_object();

    list_foreach (const struct expectation, expectation, expectations) {
        if (expectation->matched_samples && expectation->count)
            json_object_set_new(expectation->entry, "count",
                                json_integer((json_int_t)expectation->matched_samples));
        if (expectation->matched_samples || !expectation->applied)
            json_array_append(entries, expectation->entry);
    }
    list_foreach (const struct run, run, results->runs)
        list_foreach (const struct finding, finding, run->findings)
            if (finding->fails && strcmp(run->unwinder, "builtin") != 0)
                propose(entries, proposed, run, finding);
    return json_write(path, file, error);
}
