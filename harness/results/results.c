#include "harness/results/results.h"

#include "harness/results/right_values.h"
#include "harness/system/message.h"

json_t *results_create(void)
{
    return json_pack("{s:i, s:[]}", "version", RESULTS_VERSION, "runs");
}

static bool has_ranges(const json_t *object, const char *key)
{
    g_autoptr(GArray) ranges = ranges_from_json(json_object_get(object, key));

    return ranges;
}

static bool are_right_values(json_t *list)
{
    size_t index;
    json_t *member;

    json_array_foreach (list, index, member) {
        g_autoptr(GArray) ranges = right_values_from_json(member, &(struct right_values){0});

        if (!ranges)
            return false;
    }
    return !list || json_is_array(list);
}

/* Returns what is wrong with a run, or NULL. */
static const char *find_fault(json_t *run, json_error_t *fault)
{
    size_t index;
    json_t *finding;

    if (json_unpack_ex(run, fault, JSON_VALIDATE_ONLY, "{s:s, s:s, s:s, s:s, s:s, s:i, s:{}, s:[]}", "input",
                       "arch", "unwinder", "unwinder_version", "reference", "samples", "outcomes",
                       "findings") != 0)
        return fault->text;
    if (!has_ranges(run, "correct_ranges"))
        return "\"correct_ranges\" is not a range list";
    if (!are_right_values(json_object_get(run, "right_values")))
        return "\"right_values\" is malformed";
    json_array_foreach (json_object_get(run, "findings"), index, finding) {
        if (json_unpack_ex(finding, fault, JSON_VALIDATE_ONLY, "{s:s, s:s, s:s, s:i, s:i}", "id", "module",
                           "symbol", "count", "first_sample") != 0)
            return fault->text;
        if (!outcome_is_failure(finding_outcome(finding)) || finding_cause(finding) == CAUSE_COUNT)
            return "a finding has an unknown outcome or cause";
        if (!has_ranges(finding, "ranges"))
            return "a finding's \"ranges\" is not a range list";
    }
    return NULL;
}

json_t *results_read(const char *path, GError **error)
{
    g_autoptr(json_t) results = json_read(path, error);
    json_t *runs = json_object_get(results, "runs"), *run;
    json_error_t details;
    size_t index;

    if (!results)
        return NULL;
    if (!json_is_array(runs) || member_count(results, "version") != RESULTS_VERSION) {
        set_error(error, "%s is not the version %d results of `unwindiff check --json`", path,
                  RESULTS_VERSION);
        return NULL;
    }
    json_array_foreach (runs, index, run) {
        const char *fault = find_fault(run, &details);

        if (fault) {
            set_error(error, "%s: run %zu is not from `unwindiff check`: %s", path, index + 1, fault);
            return NULL;
        }
    }
    return g_steal_pointer(&results);
}

void results_append(json_t *results, const char *list, json_t *value)
{
    if (!json_is_array(json_object_get(results, list)))
        json_object_set_new(results, list, json_array());
    json_array_append_new(json_object_get(results, list), value);
}

json_int_t member_count(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

json_int_t run_outcome_count(const json_t *run, enum outcome outcome)
{
    return member_count(json_object_get(run, "outcomes"), outcome_name(outcome));
}

json_int_t run_judged_count(const json_t *run)
{
    json_int_t count = run_outcome_count(run, OUTCOME_CORRECT);

    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        count += outcome_is_failure(outcome) ? run_outcome_count(run, outcome) : 0;
    return count;
}

enum outcome finding_outcome(const json_t *finding)
{
    return outcome_by_name(json_member_text(finding, "outcome"));
}

enum cause finding_cause(const json_t *finding)
{
    return cause_by_name(json_member_text(finding, "cause"));
}

bool run_is_frozen(const json_t *run)
{
    return g_strcmp0(json_member_text(json_object_get(run, "labels"), "frozen"), "true") == 0;
}
