#include "harness/results/right_values.h"

static int compare_numbers(unsigned left, unsigned right)
{
    return (left > right) - (left < right);
}

static int compare_values(gconstpointer left_key, gconstpointer right_key, gpointer data G_GNUC_UNUSED)
{
    const struct right_values *left = left_key, *right = right_key;

    if (left->frames != right->frames)
        return compare_numbers(left->frames, right->frames);
    if (left->stack_pointers != right->stack_pointers)
        return compare_numbers(left->stack_pointers, right->stack_pointers);
    if (left->registers != right->registers)
        return compare_numbers(left->registers, right->registers);
    return compare_numbers(left->wrong_registers, right->wrong_registers);
}

GTree *right_values_table_new(void)
{
    return g_tree_new_full(compare_values, NULL, g_free, (GDestroyNotify)g_array_unref);
}

void right_values_table_add(GTree *table, uint64_t sample, struct right_values values)
{
    if (!values.frames)
        return;

    GArray *samples = g_tree_lookup(table, &values);

    if (!samples) {
        samples = ranges_new();
        g_tree_insert(table, g_memdup2(&values, sizeof values), samples);
    }
    ranges_add(samples, sample, sample);
}

static gboolean append_member(gpointer key, gpointer samples, gpointer list)
{
    const struct right_values *values = key;
    json_t *member = json_pack("{s:i, s:i, s:i, s:o}", "frames", (int)values->frames, "stack_pointers",
                               (int)values->stack_pointers, "registers", (int)values->registers, "ranges",
                               ranges_to_json(samples));

    if (values->wrong_registers)
        json_object_set_new(member, "wrong_registers", json_integer(values->wrong_registers));
    json_array_append_new(list, member);
    return FALSE;
}

json_t *right_values_table_to_json(GTree *table)
{
    json_t *list = json_array();

    g_tree_foreach(table, append_member, list);
    return list;
}

GArray *right_values_from_json(json_t *member, struct right_values *values)
{
    int frames, stack_pointers, registers, wrong_registers = 0;
    json_t *ranges;

    if (json_unpack(member, "{s:i, s:i, s:i, s?i, s:o}", "frames", &frames, "stack_pointers", &stack_pointers,
                    "registers", &registers, "wrong_registers", &wrong_registers, "ranges", &ranges) != 0 ||
        frames < 0 || stack_pointers < 0 || registers < 0 || wrong_registers < 0)
        return NULL;
    *values = (struct right_values){frames, stack_pointers, registers, wrong_registers};
    return ranges_from_json(ranges);
}
