/*
 * A load of an ELF file claims the addresses from its first segment to its last. perf records no unmapping,
 * so the claims of closed libraries linger, and where two overlap the later load has the addresses.
 */
#include "harness/samples/maps/placement.h"

struct extent {
    uint64_t start, end;
};

/* The executable mappings of one file at one bias. */
struct load {
    struct module_file *file;
    enum module_kind kind;
    uint64_t bias;
    uint64_t birth;
    bool is_whole; /* unlike the view of a piece of its own code that V8 maps near what it compiles */
    size_t mapping_count;
    const struct mapping *mappings[MAX_SEGMENTS];
};

/* Without a build ID, a file of the right name may still be the wrong one. NULL if it is not seen to be. */
static const char *fit_elf(const GArray *mappings, size_t index, const struct elf_file *program,
                           struct load *load)
{
    const struct elf_file *elf = load->file->elf;

    if (program && (elf->machine != program->machine || elf->word_size != program->word_size))
        return "it is for another architecture than its process";
    if (!mappings_find_bias(mappings, index, &load->bias, &load->is_whole))
        return "it has no segment where one was mapped";
    return NULL;
}

static struct load load_of(const GArray *mappings, size_t index, const struct elf_file *program)
{
    const struct mapping *mapping = mapping_at(mappings, index);
    struct module_file *file = mapping->file;
    struct load load = {.file = file, .kind = file->kind, .birth = mapping->birth};
    const char *misfit = load.kind == MODULE_ELF ? fit_elf(mappings, index, program, &load) : NULL;

    if (misfit)
        load.kind = MODULE_MISSING;
    if (misfit && !file->problem)
        file->problem = g_strdup_printf("%s is another build: %s", file->path, misfit);
    /* Offsets in what is not ELF count from the start of the file. */
    if (load.kind == MODULE_MISSING || load.kind == MODULE_RAW)
        load.bias = mapping->first_start - mapping->first_file_offset;
    return load;
}

static guint hash_load(const void *key)
{
    const struct load *load = key;

    return g_direct_hash(load->file) ^ g_int64_hash(&load->bias);
}

static gboolean is_same_load(const void *left, const void *right)
{
    const struct load *first = left, *second = right;

    return first->file == second->file && first->kind == second->kind && first->bias == second->bias;
}

static GPtrArray *gather_loads(const GArray *mappings, const struct elf_file *program, uint64_t since)
{
    GPtrArray *loads = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) latest = g_hash_table_new(hash_load, is_same_load);

    for (size_t i = 0; i < mappings->len; i++) {
        if (!mapping_at(mappings, i)->is_executable || mapping_at(mappings, i)->birth < since)
            continue;

        struct load found = load_of(mappings, i, program), *load = g_hash_table_lookup(latest, &found);

        if (!load || load->kind == MODULE_ANONYMOUS || load->mapping_count == MAX_SEGMENTS) {
            load = g_memdup2(&found, sizeof found);
            g_ptr_array_add(loads, load);
            g_hash_table_add(latest, load);
        }
        load->birth = MIN(load->birth, found.birth);
        load->is_whole |= found.is_whole;
        load->mappings[load->mapping_count++] = mapping_at(mappings, i);
    }
    return loads;
}

static void describe_load(const struct load *load, struct module *module)
{
    struct module_layout *layout = &module->layout;

    module_init(module, load->file, load->kind, load->bias);
    for (size_t i = 0; i < load->mapping_count && load->kind != MODULE_ELF; i++) {
        const struct mapping *mapping = load->mappings[i];
        uint64_t size = mapping->end - mapping->start;

        layout->segments[layout->segment_count++] = (struct segment){
            .address = mapping->start,
            .size = size,
            .file_offset = load->kind == MODULE_ANONYMOUS ? 0 : mapping->start - load->bias,
            .file_size = load->kind == MODULE_RAW ? size : 0,
            .flags = PF_R | PF_X,
        };
    }
    if (load->kind == MODULE_ANONYMOUS)
        module->offset_bias = load->mappings[0]->first_start - load->mappings[0]->first_file_offset;
    module_span_segments(module);
    if (!load->is_whole) {
        layout->start = load->mappings[0]->start;
        layout->end = load->mappings[load->mapping_count - 1]->end;
    }
}

static bool has_code_in(const struct load *load, struct extent extent)
{
    for (size_t i = 0; i < load->mapping_count; i++)
        if (load->mappings[i]->start < extent.end && extent.start < load->mappings[i]->end)
            return true;
    return false;
}

/* Makes a module of each stretch that holds code of the load and is not claimed yet. */
static void claim(GPtrArray *placed, const struct load *load)
{
    struct module whole;

    describe_load(load, &whole);

    uint64_t start = whole.layout.start;

    for (size_t i = address_space_rank(placed, start); start < whole.layout.end; i++) {
        const struct module *next = i < placed->len ? placed->pdata[i] : NULL;
        struct extent vacant = {start, MIN(whole.layout.end, next ? next->layout.start : UINT64_MAX)};

        if (vacant.start < vacant.end && has_code_in(load, vacant)) {
            struct module *module = g_memdup2(&whole, sizeof whole);

            module->layout.start = vacant.start;
            module->layout.end = vacant.end;
            g_ptr_array_insert(placed, i++, module);
        }
        start = next ? next->layout.end : UINT64_MAX;
    }
}

static int latest_first(const void *left, const void *right)
{
    const struct load *const *first = left, *const *second = right;

    return ((*first)->birth < (*second)->birth) - ((*first)->birth > (*second)->birth);
}

GPtrArray *place_modules(const GArray *mappings, const struct elf_file *program, uint64_t since)
{
    g_autoptr(GPtrArray) loads = gather_loads(mappings, program, since);
    GPtrArray *placed = g_ptr_array_new();

    g_ptr_array_sort(loads, latest_first);
    for (size_t i = 0; i < loads->len; i++)
        claim(placed, loads->pdata[i]);
    return placed;
}
