#include "harness/check/completeness.h"

#include <inttypes.h>

#include "harness/check/judge/ending.h"
#include "harness/system/text.h"

#define LARGEST_DUMP 65528
/* A share below this percentage is not worth advice. */
#define ADVICE_THRESHOLD 0.5

/* Samples that share a cause, a cause and a module, or a thread. */
struct group {
    json_t *fields;
    double weight, complete;
};

struct completeness {
    uint64_t samples, dump_size;
    double weight, complete, cut;
    GHashTable *causes, *modules, *threads; /* a key to its struct group */
};

static void group_destroy(gpointer data)
{
    json_decref(((struct group *)data)->fields);
    g_free(data);
}

struct completeness *completeness_create(void)
{
    struct completeness *completeness = g_new0(struct completeness, 1);

    completeness->causes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, group_destroy);
    completeness->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, group_destroy);
    completeness->threads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, group_destroy);
    return completeness;
}

void completeness_destroy(struct completeness *completeness)
{
    g_hash_table_unref(completeness->causes);
    g_hash_table_unref(completeness->modules);
    g_hash_table_unref(completeness->threads);
    g_free(completeness);
}

/* Takes `fields`, which are the group's key too. */
static struct group *add_to_group(GHashTable *groups, json_t *fields, double weight)
{
    char *key = json_dumps(fields, JSON_COMPACT);
    struct group *group = g_hash_table_lookup(groups, key);

    if (!group) {
        group = g_new0(struct group, 1);
        group->fields = json_incref(fields);
        g_hash_table_insert(groups, g_strdup(key), group);
    }
    group->weight += weight;
    json_decref(fields);
    free(key);
    return group;
}

void completeness_add(struct completeness *completeness, struct rows *rows, const struct sample *sample,
                      const struct stack *answer)
{
    struct ending ending = {.cause = CAUSE_UNWINDER};
    const char *cause = NULL;
    double weight = (double)sample->period;
    struct group *thread =
        add_to_group(completeness->threads,
                     json_pack("{s:I, s:I, s:o}", "pid", (json_int_t)sample->pid, "tid",
                               (json_int_t)sample->tid, "command", json_text(sample->command)),
                     weight);

    completeness->samples++;
    completeness->weight += weight;
    if (!answer || answer->status == STACK_UNSUPPORTED)
        cause = outcome_name(OUTCOME_UNSUPPORTED);
    else if (answer->status == STACK_UNASKED)
        cause = outcome_name(OUTCOME_UNASKED);
    else if (answer->count)
        ending = find_ending(rows, sample, answer);
    if (!ending.cause) {
        completeness->complete += weight;
        thread->complete += weight;
        return;
    }
    if (ending.cause == CAUSE_DUMP_LIMIT && ending.dump_is_full) {
        completeness->cut += weight;
        completeness->dump_size = sample->requested_stack_size;
    }
    cause = cause ?: cause_name(ending.cause);
    add_to_group(completeness->causes, json_pack("{s:s}", "cause", cause), weight);
    add_to_group(completeness->modules,
                 json_pack("{s:o, s:s}", "module",
                           json_text(ending.module ? module_short_name(ending.module) : "[none]"), "cause",
                           cause),
                 weight);
}

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

static gint compare_weights(gconstpointer left_key, gconstpointer right_key, gpointer groups)
{
    double left = ((struct group *)g_hash_table_lookup(groups, left_key))->weight;
    double right = ((struct group *)g_hash_table_lookup(groups, right_key))->weight;

    return left != right ? (left < right) - (left > right) : strcmp(left_key, right_key);
}

static json_t *groups_json(const struct completeness *completeness, GHashTable *groups)
{
    g_autoptr(GList) keys = g_list_sort_with_data(g_hash_table_get_keys(groups), compare_weights, groups);
    json_t *array = json_array();

    for (const GList *key = keys; key; key = key->next) {
        const struct group *group = g_hash_table_lookup(groups, key->data);

        json_object_set_new(group->fields, "share", json_real(percent(group->weight, completeness->weight)));
        if (groups == completeness->threads)
            json_object_set_new(group->fields, "complete",
                                json_real(percent(group->complete, group->weight)));
        json_array_append(array, group->fields);
    }
    return array;
}

/* Each goes on from the name of the module. */
static const char *advice_for(enum cause cause)
{
    switch (cause) {
    case CAUSE_NO_CFI:
        return "which has no CFI there: build it with -fasynchronous-unwind-tables, or install its debug "
               "file";
    case CAUSE_JIT:
        return "which is JIT code without CFI: have the JIT keep frame pointers, and use an unwinder that "
               "follows them";
    case CAUSE_MISSING_MODULE:
        return "which is missing or another build: pass --symfs with the recording machine's files";
    case CAUSE_RED_ZONE:
        return "which keeps a live value below SP: no perf dump holds that, so only a change to that code "
               "helps";
    case CAUSE_POPPED_SLOT:
        return "in epilogues whose slots are already below SP: `unwindiff unwind` gets through these";
    case CAUSE_UNWINDER:
        return "though the CFI and the sample hold the caller: this is the unwinder's fault";
    case CAUSE_UNKNOWN:
        return "whose CFI leads nowhere: `unwindiff run --strict-cfi` can tell whether it is wrong";
    default:
        return NULL;
    }
}

static json_t *advice_json(const struct completeness *completeness, const json_t *modules)
{
    json_t *advice = json_array();
    double cut = percent(completeness->cut, completeness->weight);
    uint64_t size = completeness->dump_size;
    size_t index;
    json_t *entry;

    if (cut >= ADVICE_THRESHOLD && size < LARGEST_DUMP - 1024)
        json_array_append_new(advice, json_sprintf("%.1f%% of stacks end at the %.3g KB limit: record with "
                                                   "`--call-graph dwarf,%" PRIu64 "`",
                                                   cut, (double)size / 1024, MIN(4 * size, LARGEST_DUMP)));
    else if (cut >= ADVICE_THRESHOLD)
        json_array_append_new(advice,
                              json_sprintf("%.1f%% of stacks are deeper than perf's largest dump: build with "
                                           "frame pointers and record with `--call-graph fp`",
                                           cut));
    json_array_foreach (modules, index, entry) {
        double share = json_real_value(json_object_get(entry, "share"));
        const char *text = advice_for(cause_by_name(json_member_text(entry, "cause")));

        if (share >= ADVICE_THRESHOLD && text)
            json_array_append_new(advice, json_sprintf("%.1f%% stop in %s, %s", share,
                                                       json_member_text(entry, "module"), text));
    }
    return advice;
}

json_t *completeness_json(const struct completeness *completeness)
{
    json_t *modules = groups_json(completeness, completeness->modules);

    return json_pack("{s:I, s:f, s:o, s:o, s:o, s:o}", "samples", (json_int_t)completeness->samples,
                     "complete", percent(completeness->complete, completeness->weight), "causes",
                     groups_json(completeness, completeness->causes), "modules", modules, "threads",
                     groups_json(completeness, completeness->threads), "advice",
                     advice_json(completeness, modules));
}
