#include "harness/check/findings.h"

#include "harness/check/judge/circumstances.h"
#include "harness/results/ranges.h"
#include "harness/results/results.h"

#define ID_DIGITS 12

struct finding {
    json_t *fields; /* those that the first sample settles */
    GArray *samples;
    GTree *addresses; /* twice an offset, plus one for a return address, to its count */
    /* For each set of them, whether a sample had just that set. */
    bool has_circumstances[1 << CIRCUMSTANCE_COUNT];
};

struct findings {
    char *unwinder, *command;
    GPtrArray *list;
    GHashTable *by_key;
};

static gint compare_numbers(gconstpointer left, gconstpointer right)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

static void finding_destroy(gpointer data)
{
    struct finding *finding = data;

    json_decref(finding->fields);
    g_array_unref(finding->samples);
    g_tree_unref(finding->addresses);
    g_free(finding);
}

struct findings *findings_create(const char *unwinder, const char *command)
{
    struct findings *findings = g_new(struct findings, 1);

    findings->unwinder = g_strdup(unwinder);
    findings->command = g_strdup(command);
    findings->list = g_ptr_array_new_with_free_func(finding_destroy);
    findings->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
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

static struct finding *finding_create(const struct findings *findings, const struct walk_setting *setting,
                                      const struct verdict *verdict, const struct place *place,
                                      const char *identity)
{
    struct finding *finding = g_new0(struct finding, 1);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    g_autofree char *function = place_function(place);
    const struct module_layout *layout = place->module ? &place->module->layout : NULL;
    g_autofree char *command = findings->command ? g_strdup_printf("%s %" G_GUINT64_FORMAT, findings->command,
                                                                   setting->sample->index)
                                                 : NULL;

    finding->samples = ranges_new();
    finding->addresses = g_tree_new(compare_numbers);
    finding->fields =
        json_pack("{s:s#, s:s, s:s, s:o, s:o, s:o, s:o, s:I, s:o, s:o}", "id", hash, ID_DIGITS, "outcome",
                  outcome_name(verdict->outcome), "cause", cause_name(verdict->cause), "module",
                  json_text(place->module_name), "module_path", json_text(layout ? layout->name : NULL),
                  "module_file", json_text(layout && *layout->path ? layout->path : NULL), "symbol",
                  json_text(function), "first_sample", (json_int_t)setting->sample->index, "command",
                  json_text(command), "example", example_json(setting, verdict, findings->unwinder));
    if (place->size) {
        json_object_set_new(finding->fields, "function_start", json_address(place->start));
        json_object_set_new(finding->fields, "function_size", json_integer(place->size));
    }
    return finding;
}

static void add_to_list(json_t *fields, const char *key, const char *word)
{
    size_t index;
    json_t *member;

    json_array_foreach (json_object_get(fields, key), index, member)
        if (strcmp(json_string_value(member), word) == 0)
            return;
    results_append(fields, key, json_string(word));
}

void findings_add(struct findings *findings, const struct walk_setting *setting,
                  const struct verdict *verdict)
{
    struct place place = blamed_place(setting, verdict);
    g_autofree char *function = place_function(&place);
    g_autofree char *identity = g_strjoin("\n", setting->sample->arch->name, place.module_name,
                                          outcome_name(verdict->outcome), function, NULL);
    g_autofree char *key = g_strjoin("\n", identity, cause_name(verdict->cause), NULL);
    struct finding *finding = g_hash_table_lookup(findings->by_key, key);
    gpointer address =
        GSIZE_TO_POINTER(2 * place.offset + (blamed_frame(setting, verdict).kind == FRAME_RETURN));

    if (!finding) {
        finding = finding_create(findings, setting, verdict, &place, identity);
        g_ptr_array_add(findings->list, finding);
        g_hash_table_insert(findings->by_key, g_steal_pointer(&key), finding);
    }
    add_to_list(finding->fields, "registers", verdict->involved ? verdict->involved->name : "none");
    if (verdict->cause == CAUSE_GUESS || (outcome_is_fatal(verdict->outcome) && verdict->reason))
        add_to_list(finding->fields, "excuses", cause_name(verdict->reason));
    finding->has_circumstances[circumstances_of(setting, verdict)] = true;
    ranges_add(finding->samples, setting->sample->index, setting->sample->index);
    g_tree_insert(finding->addresses, address,
                  GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_tree_lookup(finding->addresses, address)) + 1));
}

static gboolean add_address(gpointer key, gpointer count, gpointer array)
{
    json_array_append_new(
        array, json_pack("{s:o, s:b, s:I}", "offset", json_address(GPOINTER_TO_SIZE(key) / 2), "return",
                         (int)(GPOINTER_TO_SIZE(key) % 2), "count", (json_int_t)GPOINTER_TO_SIZE(count)));
    return FALSE;
}

static json_t *circumstances_json(const struct finding *finding)
{
    json_t *sets = json_array();

    for (unsigned set = 0; set < G_N_ELEMENTS(finding->has_circumstances); set++) {
        if (!finding->has_circumstances[set])
            continue;

        json_t *names = json_array();

        for (enum circumstance each = 0; each < CIRCUMSTANCE_COUNT; each++)
            if (set & CIRCUMSTANCE_BIT(each))
                json_array_append_new(names, json_string(circumstance_name(each)));
        json_array_append_new(sets, names);
    }
    return sets;
}

static gint compare_counts(gconstpointer left, gconstpointer right)
{
    json_int_t left_count = json_integer_value(json_object_get(*(json_t *const *)left, "count"));
    json_int_t right_count = json_integer_value(json_object_get(*(json_t *const *)right, "count"));

    return (left_count < right_count) - (left_count > right_count);
}

json_t *findings_json(const struct findings *findings)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    json_t *array = json_array();

    for (guint i = 0; i < findings->list->len; i++) {
        const struct finding *finding = findings->list->pdata[i];
        json_t *addresses = json_array();

        g_tree_foreach(finding->addresses, add_address, addresses);
        json_object_update_new(
            finding->fields, json_pack("{s:I, s:o, s:o}", "count", (json_int_t)ranges_count(finding->samples),
                                       "ranges", ranges_to_json(finding->samples), "addresses", addresses));
        json_object_set_new(finding->fields, "circumstances", circumstances_json(finding));
        g_ptr_array_add(sorted, finding->fields);
    }
    g_ptr_array_sort(sorted, compare_counts);
    for (guint i = 0; i < sorted->len; i++)
        json_array_append(array, sorted->pdata[i]);
    return array;
}
