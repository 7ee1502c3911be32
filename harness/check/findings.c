#include "harness/check/findings.h"

#include "harness/check/judge/circumstances.h"

#define ID_DIGITS 12

/* A finding while it grows. */
struct gathering {
    struct finding *finding;
    GHashTable *addresses; /* twice an offset, plus one for a return address, to its struct blamed_address */
};

struct findings {
    char *unwinder, *command;
    GPtrArray *list;
    GHashTable *by_key; /* of struct gathering */
};

static void gathering_destroy(gpointer data)
{
    g_hash_table_unref(((struct gathering *)data)->addresses);
    g_free(data);
}

struct findings *findings_create(const char *unwinder, const char *command)
{
    struct findings *findings = g_new(struct findings, 1);

    findings->unwinder = g_strdup(unwinder);
    findings->command = g_strdup(command);
    findings->list = g_ptr_array_new_with_free_func(part_release);
    findings->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, gathering_destroy);
    return findings;
}

void findings_destroy(struct findings *findings)
{
    g_hash_table_unref(findings->by_key);
    g_ptr_array_unref(findings->list);
    g_free(findings->command);
    g_free(findings->unwinder);
    g_free(findings);
}

static char *identify(const struct walk_setting *setting, const struct verdict *verdict,
                      const struct place *place)
{
    g_autofree char *function = place_function(place);

    return g_strjoin("\n", setting->sample->arch->name, place->module_name, outcome_name(verdict->outcome),
                     function, NULL);
}

char *finding_id(const struct walk_setting *setting, const struct verdict *verdict)
{
    struct place place = blamed_place(setting, verdict);
    g_autofree char *identity = identify(setting, verdict, &place);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);

    return g_strndup(hash, ID_DIGITS);
}

static struct finding *add_finding(struct findings *findings, const struct walk_setting *setting,
                                   const struct verdict *verdict, const struct place *place)
{
    struct finding *finding = parts_add_new(&findings->list, &finding_schema);
    g_autofree char *function = place_function(place);
    const struct module_layout *layout = place->module ? &place->module->layout : NULL;

    finding->id = finding_id(setting, verdict);
    finding->outcome = verdict->outcome;
    finding->cause = verdict->cause;
    finding->module = part_text(place->module_name);
    finding->module_path = part_text(layout ? layout->name : NULL);
    finding->module_file = part_text(layout && *layout->path ? layout->path : NULL);
    finding->symbol = part_text(function);
    if (place->size)
        finding->function_start = optional_of(place->start);
    finding->function_size = place->size;
    finding->first_sample = setting->sample->index;
    finding->ranges = ranges_new();
    if (findings->command)
        finding->command =
            g_strdup_printf("%s %" G_GUINT64_FORMAT, findings->command, setting->sample->index);
    finding->example = example_create(setting, verdict, findings->unwinder);
    return finding;
}

static void count_address(struct gathering *gathering, uint64_t offset, bool is_return)
{
    gpointer key = GSIZE_TO_POINTER(2 * offset + is_return);
    struct blamed_address *address = g_hash_table_lookup(gathering->addresses, key);

    if (!address) {
        address = parts_add_new(&gathering->finding->addresses, &blamed_address_schema);
        address->offset = offset;
        address->is_return = is_return;
        g_hash_table_insert(gathering->addresses, key, address);
    }
    address->count++;
}

struct finding *findings_add(struct findings *findings, const struct walk_setting *setting,
                             const struct verdict *verdict)
{
    struct place place = blamed_place(setting, verdict);
    g_autofree char *identity = identify(setting, verdict, &place);
    g_autofree char *key = g_strjoin("\n", identity, cause_name(verdict->cause), NULL);
    struct gathering *gathering = g_hash_table_lookup(findings->by_key, key);

    if (!gathering) {
        gathering = g_new(struct gathering, 1);
        *gathering =
            (struct gathering){add_finding(findings, setting, verdict, &place), g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(findings->by_key, g_steal_pointer(&key), gathering);
    }

    struct finding *finding = gathering->finding;

    texts_add_once(&finding->registers, verdict->involved ? verdict->involved->name : "none");
    if (verdict->cause == CAUSE_GUESS || (outcome_is_fatal(verdict->outcome) && verdict->reason))
        texts_add_once(&finding->excuses, cause_name(verdict->reason));
    finding->circumstances |= UINT64_C(1) << circumstances_of(setting, verdict);
    finding->count++;
    ranges_add(finding->ranges, setting->sample->index, setting->sample->index);
    count_address(gathering, place.offset, blamed_frame(setting, verdict).kind == FRAME_RETURN);
    return finding;
}

static gint compare_addresses(gconstpointer left_item, gconstpointer right_item)
{
    const struct blamed_address *left = *(void *const *)left_item, *right = *(void *const *)right_item;

    if (left->offset != right->offset)
        return left->offset < right->offset ? -1 : 1;
    return left->is_return - right->is_return;
}

GPtrArray *findings_list(const struct findings *findings)
{
    list_foreach (const struct finding, finding, findings->list)
        g_ptr_array_sort(finding->addresses, compare_addresses);
    findings_sort(findings->list);
    return g_ptr_array_ref(findings->list);
}
