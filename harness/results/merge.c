#include "harness/results/merge.h"

#include "harness/results/baseline.h"
#include "harness/results/shards.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

struct merger {
    json_t *merged;
    GHashTable *runs; /* from what identifies a run to the run */
    struct shards *shards;
};

static int compare_paths(gconstpointer left, gconstpointer right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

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
    g_ptr_array_sort(found, compare_paths);
    g_ptr_array_extend_and_steal(paths, g_steal_pointer(&found));
    return true;
}

GPtrArray *report_list_files(char *const *operands, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    for (; *operands; operands++)
        if (!list_files(*operands, paths, error))
            return NULL;
    return g_steal_pointer(&paths);
}

static void append_list(json_t *into, const json_t *from, const char *key)
{
    json_t *list = json_object_get(from, key);

    if (!json_is_array(list))
        return;
    if (!json_object_get(into, key))
        json_object_set_new(into, key, json_array());
    json_array_extend(json_object_get(into, key), list);
}

static char *identify_run(const json_t *run)
{
    g_autoptr(json_t) identity = json_pack("[O?, O?, O?]", json_object_get(run, "input"),
                                           json_object_get(run, "arch"), json_object_get(run, "unwinder"));

    return json_dumps(identity, JSON_COMPACT);
}

static void add_runs(struct merger *merger, const char *path, const json_t *results)
{
    size_t index, repeated = 0;
    json_t *run;

    json_array_foreach (json_object_get(results, "runs"), index, run) {
        g_autofree char *identity = identify_run(run);

        if (json_equal(g_hash_table_lookup(merger->runs, identity), run)) {
            repeated++;
            continue;
        }
        g_hash_table_insert(merger->runs, g_steal_pointer(&identity), run);
        json_array_append(json_object_get(merger->merged, "runs"), run);
        if (json_is_false(json_object_get(run, "passed")) && !json_object_get(results, "passed"))
            json_object_set(merger->merged, "passed", json_false());
    }
    if (repeated)
        message("%s: %zu of its runs are in an earlier file too, and count once", path, repeated);
}

static bool add_file(struct merger *merger, const char *path, GError **error)
{
    static const char *const lists[] = {"problems", "warnings", "completeness", "cfi"};
    g_autoptr(json_t) results = interrupt_check(error) ? results_read(path, error) : NULL;
    bool is_repeated;

    if (!results || !shards_add(merger->shards, path, json_object_get(results, "shard"), &is_repeated, error))
        return false;
    if (is_repeated)
        return true;
    add_runs(merger, path, results);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        append_list(merger->merged, results, lists[i]);
    if (json_is_false(json_object_get(results, "passed")))
        json_object_set(merger->merged, "passed", json_false());

    const json_t *baseline = json_object_get(results, "baseline");

    if (baseline && !json_object_get(merger->merged, "baseline"))
        json_object_set_new(merger->merged, "baseline", baseline_create());
    if (baseline)
        baseline_merge(json_object_get(merger->merged, "baseline"), baseline);
    return true;
}

json_t *report_merge(char *const *operands, bool *is_whole, GError **error)
{
    g_autoptr(GPtrArray) paths = report_list_files(operands, error);
    g_autoptr(json_t) merged = json_pack("{s:i, s:b, s:[], s:[], s:[]}", "version", RESULTS_VERSION, "passed",
                                         true, "problems", "warnings", "runs");
    g_autoptr(GHashTable) runs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(shards_t) shards = shards_create();
    struct merger merger = {.merged = merged, .runs = runs, .shards = shards};

    if (!paths)
        return NULL;
    for (guint i = 0; i < paths->len; i++)
        if (!add_file(&merger, paths->pdata[i], error))
            return NULL;

    const GPtrArray *complaints = shards_finish(shards);
    json_t *problems = json_object_get(merged, "problems");

    for (guint i = 0; i < complaints->len; i++) {
        message("%s", (const char *)complaints->pdata[i]);
        json_array_append_new(problems, json_text(complaints->pdata[i]));
    }
    if (json_array_size(json_object_get(merged, "runs")) == 0)
        json_array_append_new(problems, json_string("the results have no runs, so nothing was judged"));
    *is_whole = complaints->len == 0;
    if (json_array_size(problems) > 0)
        json_object_set(merged, "passed", json_false());
    return g_steal_pointer(&merged);
}
