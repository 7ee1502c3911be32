#include "harness/samples/maps/module_file.h"

#include "harness/samples/maps/symbol_sources.h"

struct module_file *module_file_create(const char *name, const char *build_id)
{
    struct module_file *file = g_new0(struct module_file, 1);

    file->name = g_strdup(name);
    file->recorded_build_id = g_strdup(build_id);
    file->kind = MODULE_MISSING;
    return file;
}

void module_file_destroy(struct module_file *file)
{
    symbol_table_destroy(file->symbols);
    elf_file_close(file->mini_debug);
    elf_file_close(file->supplement);
    elf_file_close(file->debug);
    elf_file_close(file->elf);
    g_bytes_unref(file->raw);
    g_free(file->path);
    g_free(file->problem);
    g_free(file->recorded_build_id);
    g_free(file->name);
    g_free(file);
}

void module_file_set_elf(struct module_file *file, struct elf_file *elf, const struct search *search)
{
    g_clear_pointer(&file->problem, g_free);
    file->kind = MODULE_ELF;
    file->elf = elf;
    file->path = g_strdup(elf->path);
    file->debug = search_debug_file(search, file->name, elf);
    file->supplement = search_supplement(search, file->debug ?: elf);
    unwind_sections_find(&file->sections, elf, file->debug);
}

/* A capture keeps a page of the kernel's or the emulator's own, such as "[sigtramp]", as it was in memory. */
static bool look_for_raw(struct module_file *file, const struct search *search)
{
    if (file->name[0] != '[' || *file->recorded_build_id)
        return false;

    g_autoptr(GPtrArray) paths = search_paths(search, file->name, "");
    g_autoptr(GBytes) bytes = paths->len ? map_regular_file(paths->pdata[0], NULL) : NULL;

    if (!bytes || g_bytes_get_size(bytes) < SELFMAG ||
        !memcmp(g_bytes_get_data(bytes, NULL), ELFMAG, SELFMAG))
        return false;
    file->kind = MODULE_RAW;
    file->raw = g_steal_pointer(&bytes);
    file->path = g_strdup(paths->pdata[0]);
    return true;
}

void module_file_look_for(struct module_file *file, const struct search *search)
{
    g_autoptr(GError) problem = NULL;
    struct elf_file *elf = search_elf(search, file->name, file->recorded_build_id, &problem);

    file->was_looked_for = true;
    if (elf)
        module_file_set_elf(file, elf, search);
    else if (!look_for_raw(file, search))
        file->problem = g_strdup(problem->message);
}

struct elf_file *module_file_mini_debug(struct module_file *file)
{
    if (file->elf && !file->mini_debug_was_read)
        file->mini_debug = elf_file_open_mini_debug(file->elf);
    file->mini_debug_was_read = true;
    return file->mini_debug;
}

struct symbol_table *module_file_symbols(struct module_file *file)
{
    if (file->symbols)
        return file->symbols;
    file->symbols = symbol_table_create(file->elf ? OVERLAP_INNERMOST_WINS : OVERLAP_LATEST_WINS);
    if (file->kind == MODULE_ANONYMOUS && file->path)
        add_jit_symbols(file->symbols, file->path);
    if (file->elf) {
        add_elf_symbols(file->symbols, file->elf);
        add_plt_symbols(file->symbols, file->elf);
    }
    if (file->debug)
        add_elf_symbols(file->symbols, file->debug);
    if (module_file_mini_debug(file))
        add_elf_symbols(file->symbols, file->mini_debug);
    return file->symbols;
}
