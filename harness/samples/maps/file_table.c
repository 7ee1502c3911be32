#include "harness/samples/maps/file_table.h"

#include <sys/stat.h>
#include <unistd.h>

#include "harness/samples/maps/machine.h"
#include "harness/samples/maps/vdso.h"
#include "harness/system/message.h"

#define ANONYMOUS_NAME "//anon"
#define VDSO_NAME "[vdso]"
/* What perf's build IDs call the vDSO of a 32-bit process under a 64-bit kernel. */
#define NARROW_VDSO_NAME "[vdso32]"

struct file_table {
    const struct perf_header *header;
    char *symfs;
    struct search search;
    time_t recorded_at; /* 0 if that is not known */
    GHashTable *by_key;
    GPtrArray *files;    /* in the order in which they were first mapped */
    GArray *vdso_copies; /* of descriptors */
};

struct file_table *file_table_create(const char *path, const struct perf_header *header,
                                     const struct recording_options *options)
{
    struct file_table *table = g_new0(struct file_table, 1);
    struct stat status;

    table->header = header;
    table->symfs = options->symfs ? g_canonicalize_filename(options->symfs, NULL) : NULL;
    table->search = (struct search){table->symfs, options->self_contained, machine_may_be_this(header)};
    table->recorded_at = stat(path, &status) == 0 ? status.st_mtime : 0;
    table->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    table->files = g_ptr_array_new_with_free_func((GDestroyNotify)module_file_destroy);
    table->vdso_copies = g_array_new(FALSE, FALSE, sizeof(int));
    return table;
}

void file_table_destroy(struct file_table *table)
{
    for (size_t i = 0; i < table->vdso_copies->len; i++)
        close(g_array_index(table->vdso_copies, int, i));
    g_array_unref(table->vdso_copies);
    g_ptr_array_unref(table->files);
    g_hash_table_unref(table->by_key);
    g_free(table->symfs);
    g_free(table);
}

const struct search *file_table_search(const struct file_table *table)
{
    return &table->search;
}

/* `variant` tells apart files that have one name and one build ID. */
static struct module_file *intern(struct file_table *table, const char *name, const char *build_id,
                                  uint32_t variant)
{
    g_autofree char *key = g_strdup_printf("%u %s %s", variant, build_id, name);
    struct module_file *file = g_hash_table_lookup(table->by_key, key);

    if (!file) {
        file = module_file_create(name, build_id);
        g_hash_table_insert(table->by_key, g_steal_pointer(&key), file);
        g_ptr_array_add(table->files, file);
    }
    return file;
}

/* Goes by the kernel's names for memory that no file stands behind. */
static bool is_anonymous(const struct perf_mapped *mapping)
{
    static const char *const prefixes[] = {ANONYMOUS_NAME, "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "[heap]",       "[stack",    "[anon"};

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(mapping->path, prefixes[i]))
            return true;
    /* A JIT compiler shares a memfd with the view that it writes through. A loader maps one privately. */
    return *mapping->path == '\0' || (mapping->is_shared && g_str_has_prefix(mapping->path, MEMFD_PREFIX));
}

/* A process's anonymous code is one file, whose symbols are those of its JIT map. */
static struct module_file *anonymous_file(struct file_table *table, uint32_t pid)
{
    struct module_file *file = intern(table, ANONYMOUS_NAME, "", pid);

    if (!file->was_looked_for) {
        file->was_looked_for = true;
        file->kind = MODULE_ANONYMOUS;
        file->path = search_jit_map(&table->search, pid);
    }
    return file;
}

static const char *listed_build_id(const struct file_table *table, const char *name)
{
    const char *build_id = g_hash_table_lookup(table->header->build_ids, name);

    return build_id ? build_id : "";
}

struct module_file *file_table_get(struct file_table *table, const struct perf_record *record)
{
    const struct perf_mapped *mapping = &record->mapping;
    const char *build_id = *mapping->build_id ? mapping->build_id : listed_build_id(table, mapping->path);

    if (!*build_id && is_anonymous(mapping))
        return mapping->is_executable ? anonymous_file(table, record->pid) : NULL;
    return intern(table, mapping->path, build_id, 0);
}

static void use_running_vdso(struct file_table *table, struct module_file *file, const struct arch *arch)
{
    bool is_verified = *file->recorded_build_id;

    if (!arch || table->search.self_contained || !(is_verified || machine_runs_this_kernel(table->header)))
        return;

    int copy = vdso_copy(arch->elf_machine, arch->word_size);

    if (copy < 0)
        return;

    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), copy);
    g_autoptr(elf_file_t) elf = elf_file_open(path, NULL);

    g_array_append_val(table->vdso_copies, copy);
    if (elf && (!is_verified || build_id_matches(file->recorded_build_id, elf->build_id)))
        module_file_set_elf(file, g_steal_pointer(&elf), &table->search);
}

/* With --buildid-mmap, perf keeps the vDSO in its cache, but records no build ID to find it by. */
static void use_cached_vdso(struct file_table *table, struct module_file *file, const struct arch *arch)
{
    if (!arch || *file->recorded_build_id || table->search.self_contained)
        return;

    g_autoptr(GPtrArray) paths = search_all_cached(&table->search, "vdso");
    struct elf_file *elf = vdso_choose(paths, arch, table->header->os_release);

    file->is_matched_by_version = elf;
    if (elf)
        module_file_set_elf(file, elf, &table->search);
}

/* Processes of both word sizes call their vDSO "[vdso]", and each has another. */
static struct module_file *resolve_vdso(struct file_table *table, struct module_file *file,
                                        const struct arch *arch)
{
    const struct arch *kernel = machine_arch(table->header);
    bool is_narrow = arch && kernel && arch->word_size < kernel->word_size;

    if (is_narrow)
        file = intern(table, VDSO_NAME, listed_build_id(table, NARROW_VDSO_NAME), arch->word_size);
    if (file->was_looked_for)
        return file;

    const char *name = is_narrow ? NARROW_VDSO_NAME : VDSO_NAME;
    g_autoptr(elf_file_t) elf = search_elf(&table->search, name, file->recorded_build_id, NULL);

    if (!elf && is_narrow)
        elf = search_elf(&table->search, VDSO_NAME, file->recorded_build_id, NULL);
    file->was_looked_for = true;
    file->problem = g_strdup("not found, and this machine's is not known to be the same");
    if (elf && (!arch || elf->word_size == arch->word_size))
        module_file_set_elf(file, g_steal_pointer(&elf), &table->search);
    else
        use_running_vdso(table, file, arch);
    if (!file->elf)
        use_cached_vdso(table, file, arch);
    return file;
}

static bool is_vdso(const struct mapping *mapping)
{
    return mapping->file->name[0] == '[' && strcmp(mapping->file->name, VDSO_NAME) == 0;
}

static void resolve_files(struct file_table *table, struct process *process)
{
    uint64_t program_birth = UINT64_MAX;

    process->program = NULL;
    for (size_t i = 0; i < process->mappings->len; i++) {
        const struct mapping *mapping = mapping_at(process->mappings, i);

        if (!mapping->is_executable || is_vdso(mapping))
            continue;
        if (!mapping->file->was_looked_for)
            module_file_look_for(mapping->file, &table->search);
        if (mapping->file->elf && mapping->birth < program_birth) {
            process->program = mapping->file->elf;
            program_birth = mapping->birth;
        }
    }
}

void file_table_resolve(struct file_table *table, struct process *process, unsigned word_size)
{
    struct module_file *own_code = NULL;

    resolve_files(table, process);
    for (size_t i = 0; i < process->mappings->len; i++) {
        struct mapping *mapping = mapping_at(process->mappings, i);

        if (mapping->is_executable && is_vdso(mapping)) {
            /* A sample without registers has no ABI word, but a vDSO is as high as the process can reach. */
            unsigned size = word_size ? word_size : mapping->end <= UINT32_MAX ? 4 : 8;

            size = process->program ? process->program->word_size : size;
            mapping->file = resolve_vdso(table, mapping->file,
                                         machine_process_arch(table->header, process->program, size));
        } else if (mapping->file->kind == MODULE_ANONYMOUS) {
            /* A forked child goes by its parent's JIT map, unless it writes one of its own. */
            own_code = own_code ? own_code : anonymous_file(table, process->pid);
            mapping->file = own_code->path ? own_code : mapping->file;
        }
    }
}

static bool may_have_changed(const struct file_table *table, const struct module_file *file)
{
    struct stat status;

    return file->elf && file->name[0] == '/' && !*file->recorded_build_id && !table->symfs &&
           table->recorded_at && stat(file->path, &status) == 0 && status.st_mtime > table->recorded_at;
}

bool file_table_check_present(const struct file_table *table, GError **error)
{
    for (size_t i = 0; i < table->files->len; i++) {
        const struct module_file *file = table->files->pdata[i];

        if (!file->problem)
            continue;

        g_autoptr(GPtrArray) paths = search_paths(&table->search, file->name, "");

        if (paths->len && g_file_test(paths->pdata[0], G_FILE_TEST_EXISTS))
            return fail(error, "the capture is damaged: its %s is not the file that was recorded: %s",
                        file->name, file->problem);
    }
    return true;
}

void file_table_warn(const struct file_table *table)
{
    g_autoptr(GString) missing = g_string_new(NULL);

    for (size_t i = 0; i < table->files->len; i++) {
        struct module_file *file = table->files->pdata[i];

        if (!file->was_needed || file->was_reported)
            continue;
        file->was_reported = true;

        g_autofree char *line = g_strconcat(file->name, ": ", file->problem, NULL);

        if (file->problem)
            g_string_append_printf(missing, "\n  %s", g_strdelimit(line, "\n", '?'));
        else if (file->is_matched_by_version)
            message("warning: the recording has no build ID for the vDSO, so %s was chosen by its kernel's "
                    "version",
                    file->path);
        else if (may_have_changed(table, file))
            message("warning: %s is newer than the recording, which has no build ID to check it by; record "
                    "with --buildid-mmap",
                    file->name);
    }
    if (missing->len)
        message("warning: stacks lead into files that are missing%s:%s",
                table->search.self_contained ? "" : " (give the folder that has them with --symfs)",
                missing->str);
}
