#include "harness/results/results.h"

#include "harness/system/message.h"

struct results *results_create(void)
{
    struct results *results = part_new(&results_schema);

    results->version = RESULTS_VERSION;
    return results;
}

static bool has_only_failures(const struct results *results, GError **error)
{
    list_foreach (const struct run, run, results->runs)
        list_foreach (const struct finding, finding, run->findings)
            if (!outcome_is_failure(finding->outcome))
                return fail(error, "run %u: a finding's outcome is no failure", run_index + 1);
    return true;
}

struct results *results_read(const char *path, GError **error)
{
    g_autoptr(json_t) document = json_read(path, error);

    if (!document)
        return NULL;
    if (!json_is_array(json_object_get(document, "runs")) ||
        json_integer_value(json_object_get(document, "version")) != RESULTS_VERSION) {
        set_error(error, "%s is not the version %d results of `unwindiff check --json`", path,
                  RESULTS_VERSION);
        return NULL;
    }

    g_autoptr(results_t) results = part_from_json(&results_schema, document, error);

    if (results && has_only_failures(results, error))
        return g_steal_pointer(&results);
    g_prefix_error(error, "%s is not from `unwindiff check`: ", path);
    return NULL;
}

bool results_write(const char *path, const struct results *results, GError **error)
{
    g_autoptr(json_t) document = part_to_json(results);

    return json_write(path, document, error);
}

uint64_t run_failed_count(const struct run *run)
{
    uint64_t count = 0;

    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        count += outcome_is_failure(outcome) ? run->outcomes[outcome] : 0;
    return count;
}

uint64_t run_judged_count(const struct run *run)
{
    return run->outcomes[OUTCOME_CORRECT] + run_failed_count(run);
}

bool run_is_against_gdb(const struct run *run)
{
    return strcmp(run->reference, "gdb") == 0;
}

const char *run_label(const struct run *run, const char *name)
{
    const struct pair *label = pairs_find(run->labels, name);

    return label ? label->text : NULL;
}

bool run_is_frozen(const struct run *run)
{
    return g_strcmp0(run_label(run, "frozen"), "true") == 0;
}

bool cfi_check_is_empty(const struct cfi_check *check)
{
    return check->samples_checked.is_given && !check->samples_checked.value && !check->samples_wrong.value;
}

struct change *change_create(const char *input, const char *arch, const char *unwinder,
                             const struct finding *finding, const GArray *samples)
{
    struct change *change = part_new(&change_schema);
    struct finding *part = &change->finding;

    change->input = g_strdup(input);
    change->arch = g_strdup(arch);
    change->unwinder = g_strdup(unwinder);
    part->ranges = g_array_copy((GArray *)samples);
    part->count = ranges_count(samples);
    part->first_sample = samples->len ? g_array_index(samples, struct range, 0).first : 0;
    part->outcome = finding ? finding->outcome : OUTCOME_UNJUDGED;
    if (finding) {
        part->id = g_strdup(finding->id);
        part->cause = finding->cause;
        part->module = g_strdup(finding->module);
        part->symbol = g_strdup(finding->symbol);
    }
    return change;
}

bool change_is_worse(const struct change *change)
{
    return g_strcmp0(change->change, "worse") == 0;
}

static gint compare_counts(gconstpointer left, gconstpointer right)
{
    uint64_t left_count = (*(struct finding *const *)left)->count;
    uint64_t right_count = (*(struct finding *const *)right)->count;

    return (left_count < right_count) - (left_count > right_count);
}

void findings_sort(GPtrArray *findings)
{
    if (findings)
        g_ptr_array_sort(findings, compare_counts);
}
