#include "harness/commands/regmap/evidence.h"

#include "harness/commands/regmap/program.h"
#include "harness/commands/regmap/sources.h"
#include "harness/system/child.h"
#include "harness/system/folder.h"
#include "harness/system/interrupt.h"
#include "harness/system/text.h"

struct table *evidence_add_source(struct evidence *evidence, const char *name)
{
    struct table *source = table_create(name);

    g_ptr_array_add(evidence->sources, source);
    return source;
}

char *evidence_compile(const struct evidence *evidence, const char *file_name, const char *text,
                       const char *const *flags, GError **error)
{
    const char *triplet = arch_toolchain(evidence->arch)->triplet;
    g_autofree char *name = g_strconcat(triplet, "-gcc", NULL);
    g_autofree char *package = g_strdelimit(g_strconcat("gcc-", triplet, NULL), "_", '-');
    g_autofree char *compiler =
        tool_find(name, NULL, evidence->arch == arch_of_host() ? "gcc" : package, error);
    g_autofree char *path = g_build_filename(evidence->folder, file_name, NULL);

    if (!compiler || !interrupt_check(error) || !text_write(path, text, error))
        return NULL;

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_strv_builder_add_many(builder, compiler, path, NULL);
    g_strv_builder_addv(builder, (const char **)flags);

    g_auto(GStrv) argv = g_strv_builder_end(builder);

    return program_output((const char *const *)argv, error);
}

static bool build_program(struct evidence *evidence, GError **error)
{
    g_autofree char *text = program_generate(evidence);

    evidence->program = g_build_filename(evidence->folder, "registers", NULL);

    const char *flags[] = {"-nostdlib", "-static",         "-no-pie", "-Wl,--eh-frame-hdr",
                           "-o",        evidence->program, NULL};
    g_autofree char *output = evidence_compile(evidence, "registers.s", text, flags, error);

    return output;
}

struct evidence *evidence_gather(const struct arch *arch, bool for_maps, GError **error)
{
    g_autoptr(evidence_t) evidence = g_new0(struct evidence, 1);

    evidence->arch = arch;
    evidence->labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    evidence->sources = g_ptr_array_new_with_free_func(table_destroy);
    evidence->folder = g_dir_make_tmp("unwindiff-regmap-XXXXXX", error);
    if (!evidence->folder || !ask_compiler(evidence, error) || !build_program(evidence, error) ||
        !ask_assembler_and_libdw(evidence, error) || !ask_perf_header(evidence, error))
        return NULL;
    if (!for_maps && (!ask_libunwind_header(evidence, error) || !ask_qemu_and_gdb(evidence, error)))
        return NULL;
    return g_steal_pointer(&evidence);
}

void evidence_destroy(struct evidence *evidence)
{
    if (evidence->folder)
        folder_remove(evidence->folder);
    g_free(evidence->folder);
    g_free(evidence->program);
    g_hash_table_unref(evidence->labels);
    g_ptr_array_unref(evidence->sources);
    g_free(evidence);
}

int evidence_entry(const struct evidence *evidence, const char *name, enum column column)
{
    int entry = NO_ENTRY;

    for (unsigned i = 0; i < evidence->sources->len && entry == NO_ENTRY; i++)
        entry = table_entry(evidence->sources->pdata[i], name, column);
    return entry;
}

const char *evidence_name_of(const struct evidence *evidence, enum column column, int value)
{
    const char *name = NULL;

    for (unsigned i = 0; i < evidence->sources->len && !name; i++)
        name = table_name_of(evidence->sources->pdata[i], column, value);
    return name;
}

uint64_t evidence_label(const struct evidence *evidence, const char *label)
{
    const uint64_t *address = g_hash_table_lookup(evidence->labels, label);

    return address ? *address : 0;
}
