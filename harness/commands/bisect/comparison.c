#include "harness/commands/bisect/comparison.h"

#include "harness/results/baseline.h"
#include "harness/results/policy.h"
#include "harness/system/message.h"

static int compare_paths(gconstpointer left, gconstpointer right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool is_capture(const char *path)
{
    g_autofree char *metadata = g_build_filename(path, "capture.json", NULL);

    return g_file_test(metadata, G_FILE_TEST_EXISTS);
}

/* A link is taken only if it is a capture itself, so a cycle of links is no harm. */
static bool find_captures(const char *path, GPtrArray *found, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);

    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *child = g_build_filename(path, name, NULL);

        if (name[0] == '.' || !g_file_test(child, G_FILE_TEST_IS_DIR))
            continue;
        if (is_capture(child))
            g_ptr_array_add(found, g_steal_pointer(&child));
        else if (!g_file_test(child, G_FILE_TEST_IS_SYMLINK) && !find_captures(child, found, error))
            return false;
    }
    return folder;
}

static bool list_inputs(char *const *operands, GPtrArray *inputs, GError **error)
{
    for (; *operands; operands++) {
        guint before = inputs->len;

        if (!g_file_test(*operands, G_FILE_TEST_IS_DIR) || is_capture(*operands))
            g_ptr_array_add(inputs, g_strdup(*operands));
        else if (!find_captures(*operands, inputs, error))
            return false;
        if (inputs->len == before)
            return fail(error, "there is no capture in %s", *operands);
    }
    g_ptr_array_sort(inputs, compare_paths);
    g_ptr_array_add(inputs, NULL);
    return true;
}

/* Two builds call themselves by one name, so each gets another unless the user gave one. */
static char *named_spec(const char *spec, const char *name)
{
    size_t length = strcspn(spec, "=/");

    return length > 0 && spec[length] == '=' ? g_strdup(spec) : g_strconcat(name, "=", spec, NULL);
}

static bool add_changes(json_t *results, json_t *old_run, json_t *new_run, GError **error)
{
    g_autoptr(json_t) old_results = json_pack("{s:[O]}", "runs", old_run);
    g_autoptr(json_t) new_results = json_pack("{s:[O]}", "runs", new_run);

    return baseline_add(json_object_get(results, "baseline"), old_results, new_results, error);
}

/* check_inputs() gives the runs of each input and architecture together, in the order of the unwinders. */
static bool pair_runs(json_t *results, GError **error)
{
    g_autoptr(json_t) runs = json_incref(json_object_get(results, "runs"));
    g_autoptr(json_t) left_out = json_object();
    const char *arch;
    json_t *reason;

    json_object_update_new(results, json_pack("{s:[], s:o}", "runs", "baseline", baseline_create()));
    for (size_t i = 0; i + 1 < json_array_size(runs); i += 2) {
        json_t *old_run = json_array_get(runs, i);
        json_t *new_run = json_array_get(runs, i + 1);

        if (json_member_text(old_run, "unsupported") && json_member_text(new_run, "unsupported")) {
            json_object_set(left_out, json_member_text(new_run, "arch"),
                            json_object_get(new_run, "unsupported"));
            continue;
        }
        /* A new port is no fault of the old build. */
        json_object_set(old_run, "requested", json_false());
        results_append(results, "runs", json_incref(old_run));
        results_append(results, "runs", json_incref(new_run));
        if (!add_changes(results, old_run, new_run, error))
            return false;
    }
    json_object_foreach (left_out, arch, reason)
        message("%s is left out, because neither build has it: %s", arch, json_string_value(reason));
    return json_array_size(json_object_get(results, "runs")) > 0 ||
           fail(error, "there is nothing to compare");
}

json_t *comparison_run(struct check_options options, const char *old_spec, const char *new_spec,
                       char *const *operands, GError **error)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *old_named = named_spec(old_spec, "old");
    g_autofree char *new_named = named_spec(new_spec, "new");

    options.checker.unwinders = (char *[]){old_named, new_named, NULL};
    if (!list_inputs(operands, inputs, error))
        return NULL;

    g_autoptr(json_t) results = check_inputs(&options, (const char *const *)inputs->pdata, error);

    if (!results || !pair_runs(results, error))
        return NULL;
    policy_apply(&(struct policy){0}, results);
    return g_steal_pointer(&results);
}

void comparison_print_totals(const json_t *results)
{
    const json_t *runs = json_object_get(results, "runs");

    printf("%-12s %8s %10s %14s %14s\n", "", "inputs", "samples", "correct before", "correct after");
    for (size_t i = 0; i < arch_count(); i++) {
        json_int_t inputs = 0, samples = 0, before = 0, after = 0;

        for (size_t j = 0; j < json_array_size(runs); j += 2) {
            if (strcmp(json_member_text(json_array_get(runs, j), "arch"), arch_at(i)->name) != 0)
                continue;
            inputs++;
            samples += member_count(json_array_get(runs, j), "samples");
            before += run_outcome_count(json_array_get(runs, j), OUTCOME_CORRECT);
            after += run_outcome_count(json_array_get(runs, j + 1), OUTCOME_CORRECT);
        }
        if (inputs > 0)
            printf("%-12s %8lld %10lld %14lld %14lld\n", arch_at(i)->name, inputs, samples, before, after);
    }
    putchar('\n');
}
