#include "harness/check/functions.h"

#include <inttypes.h>

#include "arch/assembly.h"
#include "harness/disassembly/disassembly.h"
#include "harness/system/text.h"

struct function {
    char *module, *name;
    json_t *instructions;                   /* NULL if they could not be read */
    GHashTable *sampled;                    /* offsets */
    json_t *first_overwrite[MAX_REGISTERS]; /* one of `instructions`, or NULL */
    uint64_t matched_by_chance;             /* registers */
    const struct arch *arch;
};

struct functions {
    struct rows *rows;
    GTree *all; /* "module, start" to struct function */
    GError *error;
};

static void function_destroy(gpointer data)
{
    struct function *function = data;

    g_hash_table_unref(function->sampled);
    json_decref(function->instructions);
    g_free(function->module);
    g_free(function->name);
    g_free(function);
}

static gint compare_keys(gconstpointer left, gconstpointer right, gpointer unused)
{
    (void)unused;
    return strcmp(left, right);
}

struct functions *functions_create(struct rows *rows)
{
    struct functions *functions = g_new0(struct functions, 1);

    functions->rows = rows;
    functions->all = g_tree_new_full(compare_keys, NULL, g_free, function_destroy);
    return functions;
}

void functions_destroy(struct functions *functions)
{
    g_tree_unref(functions->all);
    g_clear_error(&functions->error);
    g_free(functions);
}

static uint64_t offset_of(const json_t *instruction)
{
    return g_ascii_strtoull(json_member_text(instruction, "offset"), NULL, 16);
}

static bool keeps_value(struct rows *rows, const struct arch *arch, const struct module *module,
                        const json_t *instruction, unsigned number)
{
    const struct row *row = rows_find(rows, arch, module, module->layout.bias + offset_of(instruction));

    return row && row->return_address.kind != RULE_UNDEFINED &&
           (row->registers[number].kind == RULE_SAME ||
            row->registers[number].kind == RULE_SAME_OR_UNDEFINED);
}

static json_t *find_overwrite(struct rows *rows, const struct function *function, const struct module *module,
                              const struct arch_register *entry)
{
    g_autoptr(GString) pattern = g_string_new(arch_assembly(function->arch)->overwrite);

    g_string_replace(pattern, "{tail}", entry->name + 1, 0);

    g_autoptr(GRegex) regex = g_regex_new(pattern->str, 0, 0, NULL);

    for (size_t i = 0; i + 1 < json_array_size(function->instructions); i++) {
        json_t *instruction = json_array_get(function->instructions, i);

        if (g_regex_match(regex, json_member_text(instruction, "text"), 0, NULL) &&
            keeps_value(rows, function->arch, module, instruction, entry->number) &&
            keeps_value(rows, function->arch, module, json_array_get(function->instructions, i + 1),
                        entry->number))
            return instruction;
    }
    return NULL;
}

/* NULL for code whose extent is not known. */
static struct function *function_at(struct functions *functions, const struct arch *arch,
                                    const struct place *place)
{
    if (!place->size || place->module->layout.kind != MODULE_ELF)
        return NULL;

    g_autofree char *key = g_strdup_printf("%s %016" PRIx64, place->module->layout.name, place->start);
    struct function *function = g_tree_lookup(functions->all, key);

    if (function)
        return function;
    function = g_new0(struct function, 1);
    function->arch = arch;
    function->module = g_strdup(place->module_name);
    function->name = place_function(place);
    function->sampled = g_hash_table_new(NULL, NULL);
    if (!functions->error)
        function->instructions = disassemble(arch, place->module->layout.path, place->start,
                                             place->start + place->size, &functions->error);
    for (size_t i = 0; i < arch->register_count; i++)
        if (arch_callee_saved(arch) & register_bit(arch->registers[i].number))
            function->first_overwrite[arch->registers[i].number] =
                find_overwrite(functions->rows, function, place->module, &arch->registers[i]);
    g_tree_insert(functions->all, g_steal_pointer(&key), function);
    return function;
}

void functions_note_sampled(struct functions *functions, const struct arch *arch, const struct place *place)
{
    struct function *function = function_at(functions, arch, place);

    if (function)
        g_hash_table_add(function->sampled, GSIZE_TO_POINTER(place->offset));
}

bool functions_overwrite(struct functions *functions, const struct arch *arch, const struct place *place,
                         uint64_t registers)
{
    struct function *function = function_at(functions, arch, place);
    uint64_t found = 0;

    for (uint64_t left = function ? registers : 0; left; left &= left - 1) {
        const json_t *instruction = function->first_overwrite[__builtin_ctzll(left)];

        if (instruction && offset_of(instruction) < place->offset)
            found |= register_bit(__builtin_ctzll(left));
    }
    if (found)
        function->matched_by_chance |= found;
    return found;
}

const GError *functions_error(const struct functions *functions)
{
    return functions->error;
}

json_t *functions_never_ran(struct functions *functions)
{
    json_t *list = json_array(), *instruction;
    size_t index;

    for (GTreeNode *node = g_tree_node_first(functions->all); node; node = g_tree_node_next(node)) {
        const struct function *function = g_tree_node_value(node);
        g_autoptr(json_t) missed = json_array();

        json_array_foreach (function->instructions, index, instruction)
            if (!g_hash_table_contains(function->sampled, GSIZE_TO_POINTER(offset_of(instruction))))
                json_array_append(missed, instruction);
        if (g_hash_table_size(function->sampled))
            json_array_append_new(list,
                                  json_pack("{s:o, s:o, s:O}", "module", json_text(function->module),
                                            "symbol", json_text(function->name), "instructions", missed));
    }
    return list;
}

json_t *functions_overwrites(const struct functions *functions)
{
    json_t *list = json_array();

    for (GTreeNode *node = g_tree_node_first(functions->all); node; node = g_tree_node_next(node)) {
        const struct function *function = g_tree_node_value(node);

        for (uint64_t left = function->matched_by_chance; left; left &= left - 1) {
            unsigned number = __builtin_ctzll(left);
            json_t *entry = json_pack("{s:o, s:o, s:s}", "module", json_text(function->module), "symbol",
                                      json_text(function->name), "register",
                                      arch_register_by_number(function->arch, number)->name);

            json_object_update(entry, function->first_overwrite[number]);
            json_array_append_new(list, entry);
        }
    }
    return list;
}
