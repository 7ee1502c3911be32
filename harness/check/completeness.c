#include "harness/check/completeness.h"

#include <inttypes.h>

#include "harness/check/judge/ending.h"

#define LARGEST_DUMP 65528
/* A share below this percentage is not worth advice. */
#define ADVICE_THRESHOLD 0.5

/* Samples that share a cause, a cause and a module, or a thread. */
struct group {
    struct share *share;
    double weight, complete;
};

struct completeness_meter {
    uint64_t samples, dump_size;
    double weight, complete, cut;
    GHashTable *causes, *modules, *threads; /* a key to its struct group */
};

static void group_destroy(gpointer data)
{
    part_release(((struct group *)data)->share);
    g_free(data);
}

struct completeness_meter *completeness_meter_create(void)
{
    struct completeness_meter *meter = g_new0(struct completeness_meter, 1);

    meter->causes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, group_destroy);
    meter->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, group_destroy);
    meter->threads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, group_destroy);
    return meter;
}

void completeness_meter_destroy(struct completeness_meter *meter)
{
    g_hash_table_unref(meter->causes);
    g_hash_table_unref(meter->modules);
    g_hash_table_unref(meter->threads);
    g_free(meter);
}

/* Takes the key. `fields` has those of the schema that name the group. */
static struct group *add_to_group(GHashTable *groups, char *key, const struct schema *schema,
                                  struct share fields, double weight)
{
    struct group *group = g_hash_table_lookup(groups, key);

    if (!group) {
        group = g_new0(struct group, 1);
        group->share = part_new(schema);
        group->share->module = part_text(fields.module);
        group->share->cause = part_text(fields.cause);
        group->share->command = part_text(fields.command);
        group->share->pid = fields.pid;
        group->share->tid = fields.tid;
        g_hash_table_insert(groups, g_strdup(key), group);
    }
    group->weight += weight;
    g_free(key);
    return group;
}

void completeness_meter_add(struct completeness_meter *meter, struct rows *rows, unsigned tables,
                            const struct sample *sample, const struct stack *answer)
{
    struct ending ending = {.cause = CAUSE_UNWINDER};
    const char *cause = NULL;
    double weight = (double)sample->period;
    struct group *thread = add_to_group(
        meter->threads, g_strdup_printf("%u,%u,%s", sample->pid, sample->tid, sample->command ?: ""),
        &thread_share_schema,
        (struct share){.pid = sample->pid, .tid = sample->tid, .command = (char *)sample->command}, weight);

    meter->samples++;
    meter->weight += weight;
    if (!answer || answer->status == STACK_UNSUPPORTED)
        cause = outcome_name(OUTCOME_UNSUPPORTED);
    else if (answer->status == STACK_UNASKED)
        cause = outcome_name(OUTCOME_UNASKED);
    else if (answer->count)
        ending = find_ending(rows, tables, sample, answer);
    if (!ending.cause) {
        meter->complete += weight;
        thread->complete += weight;
        return;
    }
    if (ending.cause == CAUSE_DUMP_LIMIT && ending.dump_is_full) {
        meter->cut += weight;
        meter->dump_size = sample->requested_stack_size;
    }
    cause = cause ?: cause_name(ending.cause);

    const char *module = ending.module ? module_short_name(ending.module) : "[none]";

    add_to_group(meter->causes, g_strdup(cause), &cause_share_schema, (struct share){.cause = (char *)cause},
                 weight);
    add_to_group(meter->modules, g_strjoin("\n", module, cause, NULL), &module_share_schema,
                 (struct share){.module = (char *)module, .cause = (char *)cause}, weight);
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

static GPtrArray *list_shares(const struct completeness_meter *meter, GHashTable *groups)
{
    g_autoptr(GList) keys = g_list_sort_with_data(g_hash_table_get_keys(groups), compare_weights, groups);
    GPtrArray *shares = NULL;

    for (const GList *key = keys; key; key = key->next) {
        const struct group *group = g_hash_table_lookup(groups, key->data);

        group->share->share = percent(group->weight, meter->weight);
        group->share->complete = percent(group->complete, group->weight);
        parts_add(&shares, group->share);
    }
    return shares;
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
    case CAUSE_OUTSIDE_BODY:
        return "in prologues and epilogues, which EHABI does not describe: `unwindiff unwind` gets through "
               "these";
    case CAUSE_NO_FRAME_POINTER:
        return "which keeps no frame pointer there: build it with -fno-omit-frame-pointer";
    case CAUSE_UNWINDER:
        return "though the CFI and the sample hold the caller: this is the unwinder's fault";
    case CAUSE_UNKNOWN:
        return "whose CFI leads nowhere: `unwindiff run --strict-cfi` can tell whether it is wrong";
    default:
        return NULL;
    }
}

static GPtrArray *list_advice(const struct completeness_meter *meter, const GPtrArray *modules)
{
    GPtrArray *advice = NULL;
    double cut = percent(meter->cut, meter->weight);
    uint64_t size = meter->dump_size;

    if (cut >= ADVICE_THRESHOLD && size < LARGEST_DUMP - 1024)
        texts_add(&advice,
                  "%.1f%% of stacks end at the %.3g KB limit: record with `--call-graph dwarf,%" PRIu64 "`",
                  cut, (double)size / 1024, MIN(4 * size, LARGEST_DUMP));
    else if (cut >= ADVICE_THRESHOLD)
        texts_add(&advice,
                  "%.1f%% of stacks are deeper than perf's largest dump: build with frame pointers and "
                  "record with `--call-graph fp`",
                  cut);
    list_foreach (const struct share, entry, modules) {
        const char *text = advice_for(cause_by_name(entry->cause));

        if (entry->share >= ADVICE_THRESHOLD && text)
            texts_add(&advice, "%.1f%% stop in %s, %s", entry->share, entry->module, text);
    }
    return advice;
}

void completeness_meter_read(const struct completeness_meter *meter, struct completeness *into)
{
    into->samples = meter->samples;
    into->complete = percent(meter->complete, meter->weight);
    into->causes = list_shares(meter, meter->causes);
    into->modules = list_shares(meter, meter->modules);
    into->threads = list_shares(meter, meter->threads);
    into->advice = list_advice(meter, into->modules);
}
