/* Prints a uprobe definition for each probe point, as `perf probe -D` does. */
#include "harness/commands/probe/fetch.h"
#include "harness/commands/probe/tally.h"
#include "harness/system/text.h"

/* The kernel's names for groups, events and arguments are C identifiers. */
static char *identifier(const char *text)
{
    return g_strcanon(g_strdup(text), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
}

/* The kernel refuses two arguments of one name, which a[1] and a[2] would have. `taken` owns the result. */
static const char *unique_name(GHashTable *taken, const char *wanted)
{
    g_autofree char *stem = identifier(wanted);
    char *name = g_strdup(stem);

    for (unsigned number = 2; g_hash_table_contains(taken, name); number++) {
        g_free(name);
        name = g_strdup_printf("%s_%u", stem, number);
    }
    g_hash_table_add(taken, name);
    return name;
}

static void explain_fault(const struct probe_request *request, const struct probe_point *point,
                          const struct probe_argument *argument, const GError *fault)
{
    Dwarf_Die holder = point->copy->subprogram;
    bool names_holder = probe_copy_is_inlined(point->copy) && dwarf_diename(&holder);

    message("%s at 0x%" PRIx64 "%s%s: %s is %s: %s", request->function->name, point->address,
            names_holder ? ", inlined in " : "", names_holder ? dwarf_diename(&holder) : "", argument->text,
            probe_fault_words(fault), fault->message);
}

/* Appends the arguments that resolve to `definition`. */
static json_t *resolve_arguments(const struct probe_request *request, const struct probe_point *point,
                                 GHashTable *tally, GString *definition)
{
    struct probe_context context = {
        .program = request->program, .subprogram = point->copy->subprogram, .address = point->address};
    g_autoptr(GPtrArray) arguments = probe_arguments_expand(request->arguments, point);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_t *entries = json_array();

    for (guint i = 0; i < arguments->len; i++) {
        const struct probe_argument *argument = arguments->pdata[i];
        const char *name = unique_name(names, argument->name);
        g_autoptr(GError) fault = NULL;
        struct probe_fetch fetch = {0};
        struct probe_object object;
        bool resolved = probe_object_resolve(&context, point, argument, &object, &fault) &&
                        probe_fetch_make(&context, &object, argument->type, &fetch, &fault);
        json_t *entry = probe_tally_add(tally, argument, fault);

        json_array_append_new(entries, entry);
        if (resolved) {
            json_object_update_new(
                entry, json_pack("{s:s, s:s, s:s}", "name", name, "fetch", fetch.fetch, "type", fetch.type));
            g_string_append_printf(definition, " %s=%s:%s", name, fetch.fetch, fetch.type);
        } else {
            explain_fault(request, point, argument, fault);
        }
        probe_fetch_clear(&fetch);
    }
    return entries;
}

static void print_definition(const struct probe_request *request, const struct probe_point *point,
                             GHashTable *tally)
{
    const struct probe_function *function = request->function;
    g_autofree char *file = g_path_get_basename(request->program->path);
    g_autofree char *group = identifier(g_strdelimit(file, ".-", '\0'));
    g_autofree char *event = identifier(function->name);
    g_autofree char *path = printable(request->program->path);
    g_autoptr(GString) definition = g_string_new(NULL);
    uint64_t file_offset = 0;

    probe_program_code_offset(request->program, point->address, &file_offset);
    g_string_printf(definition, "p:probe_%s/%s", group, event);
    if (function->line)
        g_string_append_printf(definition, "_L%" PRIu64, function->line);
    g_string_append_printf(definition, " %s:0x%" PRIx64, path, file_offset);

    gsize bare_length = definition->len;
    g_autoptr(json_t) line =
        json_pack("{s:o, s:o, s:b, s:o}", "address", json_address(point->address), "file_offset",
                  json_address(file_offset), "inlined", probe_copy_is_inlined(point->copy), "variables",
                  resolve_arguments(request, point, tally, definition));

    if (request->as_json) {
        json_object_set_new(line, "definition", json_text(definition->str));
        json_dumpf(line, stdout, JSON_COMPACT);
        putchar('\n');
    } else if (definition->len > bare_length || json_array_size(json_object_get(line, "variables")) == 0) {
        puts(definition->str);
    }
}

enum probe_result probe_print_definitions(const struct probe_request *request, GError **error)
{
    g_autoptr(GArray) points = probe_function_points(request->function, error);
    g_autoptr(GHashTable) tally = probe_tally_create();

    if (!points)
        return PROBE_FAILED;
    for (guint i = 0; i < points->len; i++)
        print_definition(request, &g_array_index(points, struct probe_point, i), tally);
    return probe_tally_result(tally, request, error);
}
