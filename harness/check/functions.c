#include "harness/check/functions.h"

#include <inttypes.h>

#include "arch/assembly.h"
#include "harness/disassembly/disassembly.h"

struct function {
    char *module, *module_path, *module_file, *name;
    GArray *instructions; /* of struct instruction_text; empty if they could not be read */
    GHashTable *sampled;  /* offsets */
    const struct instruction_text *first_overwrite[MAX_REGISTERS]; /* one of `instructions`, or NULL */
    uint64_t matched_by_chance;                                    /* registers */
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
    g_array_unref(function->instructions);
    g_free(function->module);
    g_free(function->module_path);
    g_free(function->module_file);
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

static bool keeps_value(const GPtrArray *rows, uint64_t address, unsigned number)
{
    list_foreach (const struct row, row, rows)
        if (row->start <= address && address < row->end)
            return row->return_address.kind != RULE_UNDEFINED && rule_keeps_value(&row->registers[number]);
    return false;
}

static const struct instruction_text *find_overwrite(const struct function *function, const GPtrArray *rows,
                                                     const struct arch_register *entry)
{
    g_autoptr(GString) pattern = g_string_new(arch_assembly(function->arch)->overwrite);

    g_string_replace(pattern, "{r}", entry->name, 0);
    g_string_replace(pattern, "{tail}", entry->name + 1, 0);

    g_autoptr(GRegex) regex = g_regex_new(pattern->str, 0, 0, NULL);

    for (guint i = 0; i + 1 < function->instructions->len; i++) {
        const struct instruction_text *instruction =
            &g_array_index(function->instructions, struct instruction_text, i);

        if (g_regex_match(regex, instruction->text, 0, NULL) &&
            keeps_value(rows, instruction[0].address, entry->number) &&
            keeps_value(rows, instruction[1].address, entry->number))
            return instruction;
    }
    return NULL;
}

/* NULL for code whose extent is not known. */
static struct function *function_at(struct functions *functions, const struct walk_setting *setting,
                                    const struct place *place)
{
    if (!place->size || place->module->layout.kind != MODULE_ELF)
        return NULL;

    g_autofree char *key = g_strdup_printf("%s %016" PRIx64, place->module->layout.name, place->start);
    struct function *function = g_tree_lookup(functions->all, key);

    if (function)
        return function;

    const struct arch *arch = setting->sample->arch;
    g_autofree char *name = place_function(place);
    g_autoptr(GPtrArray) rows = tables_list_rows(rows_tables_of(functions->rows, arch, place->module),
                                                 setting->tables, place->start, place->start + place->size);

    function = g_new0(struct function, 1);
    function->arch = arch;
    function->module = part_text(place->module_name);
    function->module_path = g_strdup(place->module->layout.name);
    function->module_file = g_strdup(place->module->layout.path);
    function->name = part_text(name);
    function->sampled = g_hash_table_new(NULL, NULL);
    if (!functions->error)
        function->instructions = disassemble(arch, place->module->layout.path, place->start,
                                             place->start + place->size, &functions->error);
    if (!function->instructions)
        function->instructions = instruction_texts_new();
    for (size_t i = 0; i < arch->register_count; i++)
        if (arch_callee_saved(arch) & register_bit(arch->registers[i].number))
            function->first_overwrite[arch->registers[i].number] =
                find_overwrite(function, rows, &arch->registers[i]);
    g_tree_insert(functions->all, g_steal_pointer(&key), function);
    return function;
}

void functions_note_sampled(struct functions *functions, const struct walk_setting *setting,
                            const struct place *place)
{
    struct function *function = function_at(functions, setting, place);

    if (function)
        g_hash_table_add(function->sampled, GSIZE_TO_POINTER(place->offset));
}

bool functions_overwrite(struct functions *functions, const struct walk_setting *setting,
                         const struct place *place, uint64_t registers)
{
    struct function *function = function_at(functions, setting, place);
    uint64_t found = 0;

    for (uint64_t left = function ? registers : 0; left; left &= left - 1) {
        const struct instruction_text *instruction = function->first_overwrite[__builtin_ctzll(left)];

        if (instruction && instruction->address < place->offset)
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

static void list_never_ran(const struct function *function, struct second_opinion *opinion,
                           struct unrun_code *code)
{
    code->module = g_strdup(function->module);
    code->symbol = g_strdup(function->name);
    for (guint i = 0; i < function->instructions->len; i++) {
        const struct instruction_text *instruction =
            &g_array_index(function->instructions, struct instruction_text, i);

        if (g_hash_table_contains(function->sampled, GSIZE_TO_POINTER(instruction->address)))
            continue;

        struct listed_instruction *listed = parts_add_new(&code->instructions, &listed_instruction_schema);

        listed->offset = instruction->address;
        listed->text = g_strdup(instruction->text);
    }
    second_opinion_sift(opinion, function->module_path, function->module_file, code);
}

void functions_list_never_ran(const struct functions *functions, struct second_opinion *opinion,
                              struct cfi_check *check)
{
    for (GTreeNode *node = g_tree_node_first(functions->all); node; node = g_tree_node_next(node)) {
        const struct function *function = g_tree_node_value(node);

        if (g_hash_table_size(function->sampled))
            list_never_ran(function, opinion, parts_add_new(&check->never_ran, &unrun_code_schema));
    }
}

void functions_list_overwrites(const struct functions *functions, struct cfi_check *check)
{
    for (GTreeNode *node = g_tree_node_first(functions->all); node; node = g_tree_node_next(node)) {
        const struct function *function = g_tree_node_value(node);

        for (uint64_t left = function->matched_by_chance; left; left &= left - 1) {
            unsigned number = __builtin_ctzll(left);
            struct overwrite *overwrite = parts_add_new(&check->overwrites, &overwrite_schema);

            overwrite->module = g_strdup(function->module);
            overwrite->symbol = g_strdup(function->name);
            overwrite->register_name = g_strdup(arch_register_by_number(function->arch, number)->name);
            overwrite->offset = function->first_overwrite[number]->address;
            overwrite->text = g_strdup(function->first_overwrite[number]->text);
        }
    }
}
