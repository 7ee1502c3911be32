#include "harness/views/stacks/names.h"

#include "harness/system/message.h"
#include "harness/tables/fde.h"

#define MAX_FILES_LISTED 10

struct named_file {
    const char *name;
    struct debug_info *info; /* NULL if it is not wanted, or if there is a problem */
    GError *problem;
    GHashTable *by_address; /* an ELF virtual address to its struct names */
};

struct namer {
    struct name_options options;
    GPtrArray *files; /* in the order in which they were met */
    GHashTable *by_file;
    GArray *found; /* of struct source_frame */
    GStringChunk *texts;
};

static void named_file_destroy(gpointer data)
{
    struct named_file *file = data;

    debug_info_close(file->info);
    g_clear_error(&file->problem);
    g_hash_table_unref(file->by_address);
    g_free(file);
}

struct namer *namer_create(const struct name_options *options)
{
    struct namer *namer = g_new(struct namer, 1);

    *namer = (struct namer){
        .options = *options,
        .files = g_ptr_array_new_with_free_func(named_file_destroy),
        .by_file = g_hash_table_new(NULL, NULL),
        .found = g_array_new(FALSE, TRUE, sizeof(struct source_frame)),
        .texts = g_string_chunk_new(4096),
    };
    return namer;
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    g_ptr_array_unref(namer->files);
    g_hash_table_unref(namer->by_file);
    g_array_unref(namer->found);
    g_string_chunk_free(namer->texts);
    g_free(namer);
}

static bool wants_dwarf(const struct namer *namer)
{
    return namer->options.with_inlined || namer->options.with_lines;
}

static struct named_file *file_of(struct namer *namer, const struct module *module)
{
    struct named_file *file = g_hash_table_lookup(namer->by_file, module->file);

    if (file)
        return file;
    file = g_new0(struct named_file, 1);
    file->name = module->layout.name;
    file->by_address = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    if (wants_dwarf(namer))
        file->info = debug_info_open(module, namer->options.with_lines, &file->problem);
    g_ptr_array_add(namer->files, file);
    g_hash_table_insert(namer->by_file, module->file, file);
    return file;
}

/* 0 if no FDE covers the address. fde_find() stretches the nearest one to reach it, so it is asked twice. */
static uint64_t start_of_fde(const struct module *module, uint64_t address)
{
    struct fde nearest, fde;

    if (!fde_find(module, address, &nearest) || !fde_find(module, nearest.start, &fde) ||
        address - fde.start >= fde.size)
        return 0;
    return fde.start - module->layout.bias;
}

static const char *name_by_start(struct namer *namer, const struct module *module, uint64_t start)
{
    const char *file = module_short_name(module);
    bool has_brackets = file[0] == '[' && g_str_has_suffix(file, "]");
    g_autofree char *name = g_strdup_printf("[%.*s+0x%" PRIx64 "]", (int)strlen(file) - 2 * has_brackets,
                                            file + has_brackets, start);

    return g_string_chunk_insert_const(namer->texts, name);
}

static struct names *make_names(struct namer *namer, struct named_file *file, const struct frame_place *place,
                                uint64_t address)
{
    const struct module *module = place->module;
    GArray *found = g_array_set_size(namer->found, 0);

    if (file->info)
        debug_info_at(file->info, address - module->layout.bias, found);
    if (found->len == 0)
        g_array_set_size(found, 1);
    if (!namer->options.with_inlined)
        g_array_remove_range(found, 0, found->len - 1);

    struct names *names = g_malloc(sizeof *names + found->len * sizeof *names->frames);
    struct source_frame *own = &names->frames[found->len - 1];

    memcpy(names->frames, found->data, found->len * sizeof *names->frames);
    names->inlined_count = found->len - 1;
    names->start = place->symbol.name ? 0 : start_of_fde(module, address);
    own->function = place->symbol.name ?: own->function;
    if (!own->function && names->start)
        own->function = name_by_start(namer, module, names->start);
    return names;
}

const struct names *namer_find(struct namer *namer, const struct frame_place *place, uint64_t pc,
                               enum frame_kind kind)
{
    if ((place->symbol.name && !wants_dwarf(namer)) || !place->module ||
        place->module->layout.kind != MODULE_ELF)
        return NULL;

    struct named_file *file = file_of(namer, place->module);
    uint64_t address = pc - (kind == FRAME_RETURN), key = address - place->module->layout.bias;
    struct names *names = g_hash_table_lookup(file->by_address, &key);

    if (!names) {
        names = make_names(namer, file, place, address);
        g_hash_table_insert(file->by_address, g_memdup2(&key, sizeof key), names);
    }
    return names;
}

void namer_warn(const struct namer *namer)
{
    g_autoptr(GString) list = g_string_new(NULL);
    size_t count = 0;

    for (size_t i = 0; i < namer->files->len; i++) {
        const struct named_file *file = namer->files->pdata[i];
        const char *problem = file->problem ? file->problem->message : NULL;

        if (file->info && debug_info_lacked_a_unit(file->info))
            problem = "a .dwo file is missing";
        if (!problem || ++count > MAX_FILES_LISTED)
            continue;

        g_autofree char *line = g_strconcat(file->name, ": ", problem, NULL);

        g_string_append_printf(list, "\n  %s", g_strdelimit(line, "\n", '?'));
    }
    if (count > MAX_FILES_LISTED)
        g_string_append_printf(list, "\n  and %zu more", count - MAX_FILES_LISTED);
    if (count)
        message("warning: inlined functions and lines are missing for these files (build with -g, or install "
                "their debug files):%s",
                list->str);
}
