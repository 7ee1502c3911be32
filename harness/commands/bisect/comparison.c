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

static bool add_pair(struct results *results, struct run *old_run, struct run *new_run, GError **error)
{
    g_autoptr(GPtrArray) old_runs = NULL, new_runs = NULL;

    /* A new port is no fault of the old build. */
    old_run->requested = optional_of(false);
    parts_add(&old_runs, old_run);
    parts_add(&new_runs, new_run);
    parts_add(&results->runs, old_run);
    parts_add(&results->runs, new_run);
    return baseline_add(results->baseline, old_runs, new_runs, error);
}

/* check_inputs() gives the runs of each input and architecture together, in the order of the unwinders. */
static bool pair_runs(struct results *results, GError **error)
{
    g_autoptr(GPtrArray) runs = g_steal_pointer(&results->runs);
    g_autoptr(GHashTable) left_out = g_hash_table_new(g_str_hash, g_str_equal);

    results->baseline = part_new(&baseline_schema);
    for (guint i = 0; i + 1 < list_length(runs); i += 2) {
        struct run *old_run = runs->pdata[i], *new_run = runs->pdata[i + 1];

        if (!old_run->unsupported || !new_run->unsupported) {
            if (!add_pair(results, old_run, new_run, error))
                return false;
        } else if (g_hash_table_add(left_out, new_run->arch)) {
            message("%s is left out, because neither build has it: %s", new_run->arch, new_run->unsupported);
        }
    }
    return list_length(results->runs) > 0 || fail(error, "there is nothing to compare");
}

struct results *comparison_run(struct check_options options, const char *old_spec, const char *new_spec,
                               char *const *operands, GError **error)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *old_named = named_spec(old_spec, "old");
    g_autofree char *new_named = named_spec(new_spec, "new");

    options.checker.unwinders = (char *[]){old_named, new_named, NULL};
    if (!list_inputs(operands, inputs, error))
        return NULL;

    g_autoptr(results_t) results = check_inputs(&options, (const char *const *)inputs->pdata, error);

    if (!results || !pair_runs(results, error))
        return NULL;
    policy_apply(&(struct policy){0}, results);
    return g_steal_pointer(&results);
}

void comparison_print_totals(const struct results *results)
{
    printf("%-12s %8s %10s %14s %14s\n", "", "inputs", "samples", "correct before", "correct after");
    for (size_t i = 0; i < arch_count(); i++) {
        uint64_t inputs = 0, samples = 0, before = 0, after = 0;

        for (guint j = 0; j < list_length(results->runs); j += 2) {
            const struct run *old_run = results->runs->pdata[j], *new_run = results->runs->pdata[j + 1];

            if (strcmp(old_run->arch, arch_at(i)->name) != 0)
                continue;
            inputs++;
            samples += old_run->samples;
            before += old_run->outcomes[OUTCOME_CORRECT];
            after += new_run->outcomes[OUTCOME_CORRECT];
        }
        if (inputs > 0)
            printf("%-12s %8" PRIu64 " %10" PRIu64 " %14" PRIu64 " %14" PRIu64 "\n", arch_at(i)->name, inputs,
                   samples, before, after);
    }
    putchar('\n');
}
