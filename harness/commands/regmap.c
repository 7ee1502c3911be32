#include "harness/commands/command.h"
#include "harness/commands/regmap/cases.h"
#include "harness/commands/regmap/map.h"
#include "harness/commands/regmap/print.h"
#include "harness/commands/regmap/review.h"
#include "harness/system/guard.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

struct regmap_options {
    char **maps;
    char **tables;
    char **unwinders;
    char *json;
};

static void clear_options(struct regmap_options *options)
{
    g_strfreev(options->maps);
    g_strfreev(options->tables);
    g_strfreev(options->unwinders);
    g_free(options->json);
}

static bool has_faults(const json_t *owners)
{
    const json_t *owner, *fault;
    size_t i, j;

    json_array_foreach (owners, i, owner)
        json_array_foreach (json_object_get(owner, "faults"), j, fault)
            if (!json_object_get(fault, "expected"))
                return true;
    return false;
}

static bool review_files(const struct evidence *evidence, char **paths, bool are_maps, json_t *reviews,
                         GError **error)
{
    for (; paths && *paths; paths++) {
        g_autoptr(table_t) table =
            are_maps ? map_read(evidence, *paths, error) : table_read(evidence->arch, *paths, error);

        if (!table || !interrupt_check(error))
            return false;
        json_array_append_new(reviews, review_table(evidence, table));
    }
    return true;
}

/* An unwinder that was asked for by name must not pass by doing nothing. */
static bool all_are_supported(const json_t *runs, GError **error)
{
    const json_t *run;
    size_t i;

    json_array_foreach (runs, i, run)
        if (json_member_text(run, "unsupported"))
            return fail(error, "%s is unsupported: %s", json_member_text(run, "unwinder"),
                        json_member_text(run, "unsupported"));
    return true;
}

static bool review_own_table(const struct evidence *evidence, char **unwinders, json_t *results,
                             GError **error)
{
    g_autoptr(table_t) table = table_of_arch(evidence->arch);
    json_t *reviews = json_object_get(results, "tables");

    json_array_append_new(reviews, review_table(evidence, table));
    /* The recorder relies on the table, so with a wrong one the cases would show nothing. */
    if (has_faults(reviews))
        return true;

    json_t *runs = cases_run(evidence, unwinders, error);

    return runs && json_object_set_new(results, "unwinders", runs) == 0 &&
           (!unwinders || all_are_supported(runs, error));
}

static json_t *examine(const struct arch *arch, const struct regmap_options *options, GError **error)
{
    g_autoptr(evidence_t) evidence = evidence_gather(arch, options->maps && !options->tables, error);

    if (!evidence)
        return NULL;

    json_t *sources = json_array(), *reviews = json_array();
    g_autoptr(json_t) results = json_pack("{s:i,s:s,s:o,s:o}", "version", 1, "arch", arch->name, "sources",
                                          sources, "tables", reviews);

    for (unsigned i = 0; i < evidence->sources->len; i++)
        json_array_append_new(sources,
                              json_string(((const struct table *)evidence->sources->pdata[i])->name));

    bool is_done = options->maps || options->tables
                       ? review_files(evidence, options->maps, true, reviews, error) &&
                             review_files(evidence, options->tables, false, reviews, error)
                       : review_own_table(evidence, options->unwinders, results, error);

    return is_done ? g_steal_pointer(&results) : NULL;
}

static const struct arch *find_arch(const char *name, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const struct arch *arch = arch_by_name(lower);
    g_autoptr(GString) known = g_string_new(NULL);

    for (size_t i = 0; i < arch_count(); i++)
        g_string_append_printf(known, "%s%s", i ? ", " : "", arch_at(i)->name);
    if (!arch)
        set_error(error, "unknown architecture %s; choose from %s", name, known->str);
    return arch;
}

static bool check_output(const struct regmap_options *options, GError **error)
{
    static const struct output_kind results = {
        .name = "the results of `regmap`", .list = "tables", .member = "sources"};
    g_auto(guard_t) guard = {0};

    guard_add_inputs(&guard, options->maps);
    guard_add_inputs(&guard, options->tables);
    guard_add_unwinders(&guard, options->unwinders);
    guard_add_output(&guard, options->json, &results);
    return guard_check(&guard, error);
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    __attribute__((cleanup(clear_options))) struct regmap_options options = {0};
    const GOptionEntry entries[] = {
        {"map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.maps,
         "Check this perf-to-DWARF map, a plain table, in place of ours; may be repeated", "FILE"},
        {"table", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.tables,
         "Check this file in the form of registers.def in place of ours; may be repeated", "FILE"},
        {"unwinder", 'u', 0, G_OPTION_ARG_FILENAME_ARRAY, &options.unwinders,
         "Put the cases to this unwinder, as in `check`; may be repeated", "NAME"},
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &options.json, "Write the results as JSON; - is stdout",
         "FILE"},
        {0},
    };

    if (!command_parse(command, (const GOptionEntry *const[]){entries, NULL}, &argc, &argv, error))
        return STATUS_ERROR;
    if (argc != 1)
        return command_misused(command, "regmap takes one architecture", error);
    if (options.unwinders && (options.maps || options.tables))
        return command_misused(command, "no unwinder uses a table that is given by --map or --table", error);

    const struct arch *arch = find_arch(argv[0], error);
    g_autoptr(json_t) results = arch && check_output(&options, error) ? examine(arch, &options, error) : NULL;

    if (!results || (options.json && !json_write(options.json, results, error)))
        return STATUS_ERROR;
    if (g_strcmp0(options.json, "-") != 0)
        regmap_print(results);
    return has_faults(json_object_get(results, "tables")) || has_faults(json_object_get(results, "unwinders"))
               ? STATUS_CHECK_FAILED
               : STATUS_AS_EXPECTED;
}

COMMAND(regmap, .name = "regmap", .rank = 100, .operands = "ARCH",
        .summary = "Prove each entry of a register table, or of someone else's perf-to-DWARF map",
        .examples = "  unwindiff regmap aarch64\n"
                    "  unwindiff regmap x86_64 --map perf_to_dwarf.txt\n",
        .run = run);
