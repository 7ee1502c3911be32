#include "harness/check/completeness.h"

#include "harness/check/advice.h"

/* Samples that share a cause, a cause and a module, or a thread. */
struct group {
    struct share *share;
    double weight, complete;
};

struct completeness_meter {
    uint64_t samples, dump_size;
    double weight, complete, helped[REMEDY_COUNT];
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

void completeness_meter_add(struct completeness_meter *meter, const struct sample *sample,
                            const struct shortfall *shortfall)
{
    const char *cause = shortfall->cause, *module = shortfall->module;
    double weight = (double)sample->period;
    struct group *thread = add_to_group(
        meter->threads, g_strdup_printf("%u,%u,%s", sample->pid, sample->tid, sample->command ?: ""),
        &thread_share_schema,
        (struct share){.pid = sample->pid, .tid = sample->tid, .command = (char *)sample->command}, weight);

    meter->samples++;
    meter->weight += weight;
    if (!cause) {
        meter->complete += weight;
        thread->complete += weight;
        return;
    }
    for (enum remedy remedy = 0; remedy < REMEDY_COUNT; remedy++)
        meter->helped[remedy] += shortfall->is_helped_by[remedy] ? weight : 0;
    if (shortfall->is_helped_by[REMEDY_LARGER_DUMP])
        meter->dump_size = sample->requested_stack_size;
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

void completeness_meter_read(const struct completeness_meter *meter, struct completeness *into)
{
    into->samples = meter->samples;
    into->complete = percent(meter->complete, meter->weight);
    into->causes = list_shares(meter, meter->causes);
    into->modules = list_shares(meter, meter->modules);
    into->threads = list_shares(meter, meter->threads);
    for (enum remedy remedy = 0; remedy < REMEDY_COUNT; remedy++)
        advise_remedy(&into->advice, remedy, percent(meter->helped[remedy], meter->weight), meter->dump_size);
    list_foreach (const struct share, entry, into->modules)
        advise_on_module(&into->advice, entry);
}
