#include "harness/results/merge.h"

#include "harness/results/baseline.h"
#include "harness/results/groups.h"
#include "harness/results/shards.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

struct merger {
    struct results *merged;
    GHashTable *runs; /* from what identifies a run to the run */
    struct shards *shards;
};

static bool list_files(const char *operand, GPtrArray *paths, GError **error)
{
    if (!g_file_test(operand, G_FILE_TEST_IS_DIR)) {
        g_ptr_array_add(paths, g_strdup(operand));
        return true;
    }

    g_autoptr(GDir) folder = g_dir_open(operand, 0, error);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);

    if (!folder)
        return false;
    for (const char *name; (name = g_dir_read_name(folder));)
        if (g_str_has_suffix(name, ".json") && name[0] != '.')
            g_ptr_array_add(found, g_build_filename(operand, name, NULL));
    if (found->len == 0)
        return fail(error, "%s has no *.json files; `unwindiff check --json FILE` writes them", operand);
    texts_sort(found);
    g_ptr_array_extend_and_steal(paths, g_steal_pointer(&found));
    return true;
}

GPtrArray *results_list_files(char *const *operands, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    for (; *operands; operands++)
        if (!list_files(*operands, paths, error))
            return NULL;
    return g_steal_pointer(&paths);
}

static bool runs_are_equal(const struct run *one, const struct run *other)
{
    g_autoptr(json_t) left = part_to_json(one), right = part_to_json(other);

    return json_equal(left, right);
}

static void add_runs(struct merger *merger, const char *path, const struct results *results)
{
    size_t repeated = 0;

    list_foreach (struct run, run, results->runs) {
        g_autofree char *identity = g_strjoin("\n", run->input, run->arch, run->unwinder, NULL);
        const struct run *earlier = g_hash_table_lookup(merger->runs, identity);

        if (earlier && runs_are_equal(earlier, run)) {
            repeated++;
            continue;
        }
        g_hash_table_insert(merger->runs, g_steal_pointer(&identity), run);
        parts_add(&merger->merged->runs, run);
        if (is_given_as_false(run->passed) && !results->passed.is_given)
            merger->merged->passed = optional_of(false);
    }
    if (repeated)
        message("%s: %zu of its runs are in an earlier file too, and count once", path, repeated);
}

static void add_texts(GPtrArray **list, const GPtrArray *texts)
{
    list_foreach (const char, text, texts)
        texts_add(list, "%s", text);
}

static bool add_file(struct merger *merger, const char *path, GError **error)
{
    g_autoptr(results_t) results = interrupt_check(error) ? results_read(path, error) : NULL;
    struct results *merged = merger->merged;
    bool is_repeated;

    if (!results || !shards_add(merger->shards, path, results->shard, &is_repeated, error))
        return false;
    if (is_repeated)
        return true;
    add_runs(merger, path, results);
    add_texts(&merged->problems, results->problems);
    add_texts(&merged->warnings, results->warnings);
    parts_add_all(&merged->completeness, results->completeness);
    parts_add_all(&merged->cfi, results->cfi);
    parts_add_all(&merged->files, results->files);
    add_texts(&merged->skipped, results->skipped);
    if (is_given_as_false(results->passed))
        merged->passed = optional_of(false);
    if (results->baseline && !merged->baseline)
        merged->baseline = part_new(&baseline_schema);
    if (results->baseline)
        baseline_merge(merged->baseline, results->baseline);
    return true;
}

struct results *results_merge(char *const *operands, bool *is_whole, GError **error)
{
    g_autoptr(GPtrArray) paths = results_list_files(operands, error);
    g_autoptr(results_t) merged = results_create();
    g_autoptr(GHashTable) runs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(shards_t) shards = shards_create();
    struct merger merger = {.merged = merged, .runs = runs, .shards = shards};

    if (!paths)
        return NULL;
    merged->passed = optional_of(true);
    list_foreach (const char, path, paths)
        if (!add_file(&merger, path, error))
            return NULL;

    const GPtrArray *complaints = shards_finish(shards);

    list_foreach (const char, complaint, complaints)
        message("%s", complaint);
    add_texts(&merged->problems, complaints);
    if (!list_length(merged->runs) && !list_length(merged->files))
        texts_add(&merged->problems, "the results have no runs, so nothing was judged");
    *is_whole = complaints->len == 0;
    if (list_length(merged->problems))
        merged->passed = optional_of(false);
    results_group(merged);
    return g_steal_pointer(&merged);
}
