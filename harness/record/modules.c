#include "harness/record/modules.h"

#include <sys/mman.h>

#include "harness/record/engines/mappings.h"
#include "harness/samples/maps/search.h"
#include "harness/system/message.h"

#define MAX_VDSO_SIZE 65536
#define VDSO_NAME "[vdso]"
#define MEMFD_PREFIX "/memfd:"

static void clear_module(gpointer data)
{
    struct loaded_module *module = data;

    g_free(module->name);
    g_free(module->stored_path);
    g_free(module->stored_debug_path);
}

static void release_module(gpointer module)
{
    g_rc_box_release_full(module, clear_module);
}

static void close_image(gpointer image)
{
    image_close(image);
}

static uint64_t page_end(uint64_t address)
{
    return (address + PAGE_BYTES - 1) & -PAGE_BYTES;
}

static struct loaded_module *add_module(struct modules *modules, const char *name, uint64_t start,
                                        uint64_t end)
{
    struct loaded_module *module = g_rc_box_new(struct loaded_module);

    *module = (struct loaded_module){.name = g_strdup(name), .start = start, .end = end};
    module->serial = modules->changes = ++modules->store->changes;
    g_ptr_array_add(modules->loaded, module);
    return module;
}

static bool announce_code(struct modules *modules, const struct loaded_module *module, GError **error)
{
    struct perf_mapping mapping = {
        .start = module->start,
        .size = module->end - module->start,
        .protection = PROT_READ | PROT_EXEC,
        .path = module->name,
    };

    return spool_add_mapping(modules->store->spool, modules->pid, &mapping, error);
}

static bool announce_segments(struct modules *modules, const struct loaded_module *module, GError **error)
{
    for (guint i = 0; i < module->image->file->segment_count; i++) {
        const struct segment *load = &module->image->file->segments[i];
        uint64_t start = (module->bias + load->address) & -PAGE_BYTES;
        struct perf_mapping mapping = {
            .start = start,
            .size = page_end(module->bias + load->address + load->file_size) - start,
            .file_offset = load->file_offset & -PAGE_BYTES,
            .protection = (load->flags & PF_R ? PROT_READ : 0) | (load->flags & PF_W ? PROT_WRITE : 0) |
                          (load->flags & PF_X ? PROT_EXEC : 0),
            .path = module->name,
            .build_id = *module->image->file->build_id ? module->image->file->build_id : NULL,
        };

        if (load->file_size > 0 && !spool_add_mapping(modules->store->spool, modules->pid, &mapping, error))
            return false;
    }
    return true;
}

/*
 * A path that has held another file earlier in the run gets a suffix, as root/ keeps them all. A memfd gets a
 * folder, since readers of perf.data take the kernel's name for one to mean generated code.
 */
static char *recorded_name(struct modules *modules, const struct host_mapping *mapping)
{
    g_autofree char *path = g_str_has_prefix(mapping->path, MEMFD_PREFIX) && mapping->is_unlinked
                                ? g_strconcat("/memfd/", mapping->path + strlen(MEMFD_PREFIX), NULL)
                                : g_strdup(mapping->path);
    char *name = g_strdup(path);
    const uint64_t *inode;

    for (unsigned version = 2; (inode = g_hash_table_lookup(modules->store->names, name)); version++) {
        if (*inode == mapping->inode)
            return name;
        g_free(name);
        name = g_strdup_printf("%s~%u", path, version);
    }
    g_hash_table_insert(modules->store->names, g_strdup(name),
                        g_memdup2(&mapping->inode, sizeof mapping->inode));
    return name;
}

static bool store_debug_file(struct modules *modules, struct loaded_module *module, GError **error)
{
    const struct image *image = module->image;
    g_autofree char *name = image->debug ? search_debug_name(module->name, image->file) : NULL;

    if (!name)
        return true;
    module->stored_debug_path = capture_writer_stored_path(modules->store->writer, name);
    return capture_writer_add_file(modules->store->writer, name, image->debug->path, error);
}

static bool store_file(struct modules *modules, struct loaded_module *module, bool is_unlinked,
                       GError **error)
{
    size_t size;
    const void *bytes = g_bytes_get_data(module->image->file->image, &size);

    module->stored_path = capture_writer_stored_path(modules->store->writer, module->name);
    return is_unlinked
               ? capture_writer_add_bytes(modules->store->writer, module->name, bytes, size, error)
               : capture_writer_add_file(modules->store->writer, module->name, module->image->path, error);
}

static bool add_image(struct modules *modules, const struct host_mapping *mapping, struct image *image,
                      uint64_t bias, GError **error)
{
    const struct segment *last = &image->file->segments[image->file->segment_count - 1];
    g_autofree char *name = recorded_name(modules, mapping);
    struct loaded_module *module =
        add_module(modules, name, mapping->start, page_end(bias + last->address + last->file_size));

    module->image = image;
    module->bias = bias;
    module->inode = mapping->inode;
    return store_file(modules, module, mapping->is_unlinked, error) &&
           store_debug_file(modules, module, error) && announce_segments(modules, module, error);
}

static struct image *image_of(struct modules *modules, const struct host_mapping *mapping)
{
    g_autofree char *key = g_strdup_printf("%" PRIu64 " %s", mapping->inode, mapping->path);
    gpointer image;

    if (!g_hash_table_lookup_extended(modules->store->images, key, NULL, &image)) {
        const struct engine *engine = modules->store->engine;
        g_autofree char *path = mapping->is_unlinked
                                    ? mappings_reach_file(engine->thread, engine->memory_base, mapping)
                                    : g_strdup(mapping->path);

        image = path ? image_open(path, engine->options.program->sysroot, NULL) : NULL;
        g_hash_table_insert(modules->store->images, g_steal_pointer(&key), image);
    }
    return image;
}

static void drop_unmapped(struct modules *modules)
{
    for (guint i = modules->loaded->len; i-- > 0;) {
        const struct loaded_module *module = modules->loaded->pdata[i];
        const struct host_mapping *mapping = mappings_find(modules->mappings, module->start);

        if (mapping && mapping->is_readable && mapping->inode == module->inode)
            continue;
        g_ptr_array_remove_index(modules->loaded, i);
        modules->changes = ++modules->store->changes;
    }
}

static bool read_mappings(struct modules *modules, GError **error)
{
    struct engine *engine = modules->store->engine;
    g_autoptr(GError) fault = NULL;
    /* By way of the current thread, since the first one may have ended. */
    g_autoptr(GArray) mappings = mappings_read(engine->thread, engine->memory_base, &fault);

    /* Where all processes are followed, the end of one is not the end of the recording. */
    if (!engine->live && modules->mappings && !engine_thread_lives(engine))
        return true;
    engine->is_lost = !mappings;
    if (!mappings) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return false;
    }
    if (modules->mappings)
        g_array_unref(modules->mappings);
    modules->mappings = g_steal_pointer(&mappings);
    return true;
}

bool modules_scan(struct modules *modules, GError **error)
{
    if (!read_mappings(modules, error))
        return false;
    drop_unmapped(modules);
    for (guint i = 0; i < modules->mappings->len; i++) {
        const struct host_mapping *mapping = &g_array_index(modules->mappings, struct host_mapping, i);
        uint64_t bias;

        if (!mapping->inode || modules_find(modules, mapping->start) ||
            g_hash_table_contains(modules->store->of_emulator, &mapping->start))
            continue;

        struct image *image = image_of(modules, mapping);

        if (image && image->file->machine == modules->store->engine->arch->elf_machine &&
            mappings_hold_image(modules->mappings, i, image, &bias) &&
            !add_image(modules, mapping, image, bias, error))
            return false;
    }
    return true;
}

/* Before the program runs, its only files are the executable and the dynamic linker. */
static void note_emulator(struct modules *modules)
{
    const struct host_mapping *executable = mappings_find(modules->mappings, modules->store->engine->entry);
    const struct host_mapping *linker = mappings_find(modules->mappings, engine_pc(modules->store->engine));

    for (guint i = 0; executable && linker && i < modules->mappings->len; i++) {
        const struct host_mapping *mapping = &g_array_index(modules->mappings, struct host_mapping, i);
        /* QEMU may use the same dynamic linker, but not at the same place. */
        bool is_linker =
            mapping->inode == linker->inode && mapping->start == modules->store->engine->interpreter_base;

        if (mapping->inode && mapping->inode != executable->inode && !is_linker)
            g_hash_table_add(modules->store->of_emulator, g_memdup2(&mapping->start, sizeof mapping->start));
    }
}

/* The section headers come last in a vDSO. */
static size_t vdso_size(char *bytes, size_t available)
{
    Elf *elf = elf_memory(bytes, available);
    GElf_Ehdr header;
    size_t size = 0;

    if (elf && gelf_getehdr(elf, &header))
        size = MIN(available, page_end(header.e_shoff + header.e_shnum * header.e_shentsize));
    elf_end(elf);
    return size;
}

static bool add_vdso(struct modules *modules, GError **error)
{
    uint64_t start = modules->store->engine->vdso;
    g_autofree char *bytes = g_malloc(MAX_VDSO_SIZE);
    size_t size = vdso_size(bytes, engine_read(modules->store->engine, start, bytes, MAX_VDSO_SIZE));
    g_autofree char *path = g_build_filename(capture_writer_root(modules->store->writer), VDSO_NAME, NULL);

    if (!capture_writer_add_bytes(modules->store->writer, VDSO_NAME, bytes, size, error))
        return false;

    struct image *image = image_open(path, NULL, error);

    if (!image)
        return false;
    g_hash_table_insert(modules->store->images, g_strdup(VDSO_NAME), image);

    struct loaded_module *module = add_module(modules, VDSO_NAME, start, start + size);

    module->image = image;
    module->stored_path = g_steal_pointer(&path);
    module->bias = start - image->file->segments[0].address;
    return announce_code(modules, module, error);
}

void module_store_init(struct module_store *store, struct engine *engine, struct capture_writer *writer,
                       struct spool *spool)
{
    *store = (struct module_store){
        .engine = engine,
        .writer = writer,
        .spool = spool,
        .of_emulator = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .images = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_image),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
}

void module_store_deinit(struct module_store *store)
{
    if (!store->engine)
        return;
    g_hash_table_unref(store->of_emulator);
    g_hash_table_unref(store->images);
    g_hash_table_unref(store->names);
}

struct modules *modules_create(struct module_store *store, uint32_t pid)
{
    struct modules *modules = g_new(struct modules, 1);

    *modules = (struct modules){store, pid, .loaded = g_ptr_array_new_with_free_func(release_module)};
    return modules;
}

void modules_destroy(struct modules *modules)
{
    if (modules->mappings)
        g_array_unref(modules->mappings);
    g_ptr_array_unref(modules->loaded);
    g_free(modules);
}

bool modules_begin(struct modules *modules, GError **error)
{
    const struct engine *engine = modules->store->engine;

    if (!read_mappings(modules, error))
        return false;
    if (engine->is_emulated)
        note_emulator(modules);
    return modules_scan(modules, error) && (!engine->vdso || add_vdso(modules, error));
}

bool modules_inherit(struct modules *modules, const struct modules *parent, GError **error)
{
    for (guint i = 0; i < parent->loaded->len; i++)
        g_ptr_array_add(modules->loaded, g_rc_box_acquire(parent->loaded->pdata[i]));
    modules->changes = parent->changes;
    modules->mappings = g_array_ref(parent->mappings);
    return spool_add_fork(modules->store->spool, modules->pid, parent->pid, error);
}

/* An ELF file that could not be opened is missing, which is not the same as generated code. */
static bool is_lost_library(const struct modules *modules, const struct host_mapping *mapping)
{
    for (guint i = 0; mapping->is_unlinked && i < modules->mappings->len; i++) {
        const struct host_mapping *first = &g_array_index(modules->mappings, struct host_mapping, i);
        char magic[SELFMAG];

        if (first->inode == mapping->inode && first->file_offset == 0 &&
            engine_read(modules->store->engine, first->start, magic, SELFMAG) == SELFMAG &&
            memcmp(magic, ELFMAG, SELFMAG) == 0)
            return true;
    }
    return false;
}

bool modules_note_code(struct modules *modules, uint64_t address, bool is_trampoline, GError **error)
{
    if (modules_find(modules, address))
        return true;
    /* Another thread may have mapped it. */
    if (!modules_scan(modules, error))
        return false;

    const struct host_mapping *mapping = mappings_find(modules->mappings, address);
    uint64_t page = address & -PAGE_BYTES;
    uint8_t bytes[PAGE_BYTES];

    if (modules_find(modules, address) || !mapping || !mapping->is_readable)
        return true;

    /* A page at a time: the kernel merges anonymous mappings that QEMU keeps apart. */
    bool is_stored = is_trampoline && !modules->store->has_trampoline &&
                     engine_read(modules->store->engine, page, bytes, sizeof bytes) == sizeof bytes;
    g_autofree char *name =
        is_lost_library(modules, mapping) ? recorded_name(modules, mapping) : g_strdup("//anon");
    struct loaded_module *module =
        add_module(modules, is_stored ? "[sigtramp]" : name, page, page + PAGE_BYTES);

    module->inode = mapping->inode;
    modules->store->has_trampoline |= is_stored;
    return (!is_stored ||
            capture_writer_add_bytes(modules->store->writer, module->name, bytes, sizeof bytes, error)) &&
           announce_code(modules, module, error);
}
