#include "harness/samples/maps/search.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "harness/samples/perf/header.h"
#include "harness/system/message.h"
#include "harness/system/path.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define DELETED_SUFFIX " (deleted)"
#define SUPPLEMENT_SECTION ".gnu_debugaltlink"

bool build_id_matches(const char *recorded, const char *actual)
{
    size_t length = strlen(recorded), actual_length = MIN(strlen(actual), (size_t)2 * PERF_MAX_BUILD_ID_SIZE);

    return length <= actual_length && strncmp(recorded, actual, length) == 0 &&
           length + strspn(actual + length, "0") >= actual_length;
}

/* A recorded name is not to lead out of the folder that it is looked for in. */
static void add_under(GPtrArray *paths, const char *folder, const char *name)
{
    if (!folder)
        return;

    g_autofree char *inside = g_canonicalize_filename(name, "/");

    g_ptr_array_add(paths, g_build_filename(folder, inside, NULL));
}

static const char *local_root(const struct search *search)
{
    return search->self_contained ? NULL : "/";
}

/* FOLDER/.build-id/ab/cdef…SUFFIX, or NULL without a build ID. */
static char *by_build_id(const char *folder, const char *build_id, const char *suffix)
{
    if (strlen(build_id) <= 2)
        return NULL;
    return g_strdup_printf("%s/.build-id/%.2s/%s%s", folder, build_id, build_id + 2, suffix);
}

static void add_by_build_id(GPtrArray *paths, const char *root, const char *folder, const char *build_id,
                            const char *suffix)
{
    g_autofree char *name = by_build_id(folder, build_id, suffix);

    if (name)
        add_under(paths, root, name);
}

/* The folders that may be one of perf's build-ID caches. */
static GPtrArray *list_caches(const struct search *search)
{
    GPtrArray *caches = g_ptr_array_new_with_free_func(g_free);
    const char *chosen = g_getenv("PERF_BUILDID_DIR");
    g_autofree char *own =
        chosen ? g_canonicalize_filename(chosen, NULL) : g_build_filename(g_get_home_dir(), ".debug", NULL);

    add_under(caches, search->symfs, "/.debug");
    /* What `perf archive` packs, unpacked. */
    add_under(caches, search->symfs, "/");
    add_under(caches, local_root(search), own);
    return caches;
}

static void add_cached(GPtrArray *paths, const struct search *search, const char *build_id, const char *entry)
{
    g_autoptr(GPtrArray) caches = list_caches(search);
    g_autofree char *suffix = g_strconcat("/", entry, NULL);

    for (size_t i = 0; i < caches->len; i++)
        add_by_build_id(paths, caches->pdata[i], "", build_id, suffix);
}

static void add_children(GPtrArray *paths, const char *folder, const char *suffix)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);

    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_ptr_array_add(paths, g_build_filename(folder, name, suffix, NULL));
}

GPtrArray *search_all_cached(const struct search *search, const char *entry)
{
    g_autoptr(GPtrArray) caches = list_caches(search), groups = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < caches->len; i++) {
        g_autofree char *index = g_build_filename(caches->pdata[i], ".build-id", NULL);

        add_children(groups, index, NULL);
    }
    for (size_t i = 0; i < groups->len; i++)
        add_children(paths, groups->pdata[i], entry);
    return paths;
}

GPtrArray *search_cache_paths(const struct search *search, const char *build_id, const char *entry)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

    add_cached(paths, search, build_id, entry);
    return paths;
}

static char *without_deleted_mark(const char *name)
{
    return g_strndup(name,
                     strlen(name) - (g_str_has_suffix(name, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0));
}

GPtrArray *search_paths(const struct search *search, const char *name, const char *build_id)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    bool is_verified = *build_id, is_deleted = g_str_has_suffix(name, DELETED_SUFFIX);
    g_autofree char *path = without_deleted_mark(name);
    g_autofree char *base = g_path_get_basename(path);

    add_under(paths, search->symfs, name);
    if (is_deleted && (is_verified || !search->self_contained))
        add_under(paths, search->symfs, path);
    if (!search->self_contained)
        add_under(paths, search->symfs, base);
    /* What stands at the path of a deleted file is another file, unless its build ID says otherwise. */
    if (path[0] == '/' && (is_verified || (!is_deleted && !search->symfs && search->may_be_local)))
        add_under(paths, local_root(search), path);
    add_cached(paths, search, build_id, name[0] == '[' ? "vdso" : "elf");
    add_by_build_id(paths, search->symfs, DEBUG_FOLDER, build_id, "");
    add_by_build_id(paths, local_root(search), DEBUG_FOLDER, build_id, "");
    return paths;
}

static struct elf_file *open_build(const char *path, const char *build_id, GError **error)
{
    g_autoptr(elf_file_t) file = elf_file_open(path, error);

    if (!file || !elf_file_check_loadable(file, error))
        return NULL;
    if (*build_id && !build_id_matches(build_id, file->build_id)) {
        set_error(error, "%s is another build: its build ID is %s, and the recorded one is %s", path,
                  *file->build_id ? file->build_id : "absent", build_id);
        return NULL;
    }
    return g_steal_pointer(&file);
}

/* A file that was deleted, or was only ever in memory, is seldom kept under the name that it ran as. */
static struct elf_file *search_by_any_name(const struct search *search, const char *name,
                                           const char *build_id)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    struct elf_file *file = NULL;

    if (*build_id && search->symfs && !search->self_contained && g_str_has_suffix(name, DELETED_SUFFIX))
        add_children(paths, search->symfs, NULL);
    for (size_t i = 0; i < paths->len && !file; i++)
        file = open_build(paths->pdata[i], build_id, NULL);
    return file;
}

static void explain_absence(const struct search *search, const char *name, const char *build_id,
                            GError **error)
{
    g_autofree char *path = without_deleted_mark(name);

    if (*build_id)
        set_error(error, "not found (build ID %s)", build_id);
    else if (!search->self_contained && path[0] == '/' && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        set_error(error,
                  "this machine has a file at that path, but the recording has no build ID to check it "
                  "by; if it is the same, put a copy in the folder of --symfs");
    else
        set_error(error, "not found");
}

struct elf_file *search_elf(const struct search *search, const char *name, const char *build_id,
                            GError **error)
{
    g_autoptr(GPtrArray) paths = search_paths(search, name, build_id);
    g_autoptr(GError) refusal = NULL;

    for (size_t i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        struct elf_file *file = NULL;

        if (g_file_test(path, G_FILE_TEST_EXISTS))
            file = open_build(path, build_id, refusal ? NULL : &refusal);
        if (file)
            return file;
    }

    struct elf_file *renamed = search_by_any_name(search, name, build_id);

    if (!renamed && refusal)
        g_propagate_error(error, g_steal_pointer(&refusal));
    else if (!renamed)
        explain_absence(search, name, build_id, error);
    return renamed;
}

/* In the places that GDB's manual gives under "Debugging Information in Separate Files". */
static void add_linked(GPtrArray *paths, const char *root, const char *path, const char *link)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *beside = g_build_filename(folder, link, NULL);
    g_autofree char *below = g_build_filename(folder, ".debug", link, NULL);
    g_autofree char *global = g_build_filename(DEBUG_FOLDER, folder, link, NULL);

    add_under(paths, root, beside);
    add_under(paths, root, below);
    add_under(paths, root, global);
}

static bool is_debug_file_of(const struct elf_file *candidate, const struct elf_file *file, uint32_t checksum)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(candidate->image, &size);

    if (g_bytes_equal(candidate->image, file->image))
        return false;
    if (*file->build_id && *candidate->build_id)
        return strcmp(candidate->build_id, file->build_id) == 0;
    return crc32_z(0, bytes, size) == checksum;
}

struct elf_file *search_debug_file(const struct search *search, const char *name, const struct elf_file *file)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *found_at = g_canonicalize_filename(file->path, NULL);
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum);

    add_by_build_id(paths, search->symfs, DEBUG_FOLDER, file->build_id, ".debug");
    add_by_build_id(paths, local_root(search), DEBUG_FOLDER, file->build_id, ".debug");
    if (link) {
        add_linked(paths, search->symfs, name, link);
        add_linked(paths, local_root(search), found_at, link);
        add_linked(paths, local_root(search), name, link);
    }
    add_cached(paths, search, file->build_id, "debug");
    for (size_t i = 0; i < paths->len; i++) {
        g_autoptr(elf_file_t) candidate = elf_file_open(paths->pdata[i], NULL);

        if (candidate && is_debug_file_of(candidate, file, checksum))
            return g_steal_pointer(&candidate);
    }
    return NULL;
}

struct elf_file *search_supplement(const struct search *search, const struct elf_file *file)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_file_section(file, SUPPLEMENT_SECTION, &header), NULL);

    if (!data || !data->d_buf)
        return NULL;

    struct cursor link = cursor_make(data->d_buf, data->d_size, file->path, SUPPLEMENT_SECTION);
    const char *name = cursor_string(&link);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *found_at = path_resolve(file->path), *folder = g_path_get_dirname(found_at);
    g_autofree char *path = g_canonicalize_filename(name, folder);
    char build_id[PERF_BUILD_ID_TEXT_SIZE];

    perf_build_id_text(link.next, cursor_left(&link), build_id);
    add_by_build_id(paths, search->symfs, DEBUG_FOLDER, build_id, ".debug");
    add_by_build_id(paths, local_root(search), DEBUG_FOLDER, build_id, ".debug");
    add_under(paths, search->symfs, name);
    add_under(paths, local_root(search), path);
    for (size_t i = 0; *build_id && i < paths->len; i++) {
        g_autoptr(elf_file_t) candidate = elf_file_open(paths->pdata[i], NULL);

        if (candidate && build_id_matches(build_id, candidate->build_id))
            return g_steal_pointer(&candidate);
    }
    return NULL;
}

char *search_debug_name(const char *name, const struct elf_file *file)
{
    char *path = by_build_id(DEBUG_FOLDER, file->build_id, ".debug");
    g_autofree char *folder = g_path_get_dirname(name);
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum);

    if (path || !link)
        return path;

    /* Not beside the file, where the link may have the file's own name. */
    g_autofree char *below = g_build_filename(folder, ".debug", link, NULL);

    return g_canonicalize_filename(below, "/");
}

char *search_jit_map(const struct search *search, uint32_t pid)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *base = g_strdup_printf("perf-%u.map", pid);
    /* JIT compilers write here whatever TMPDIR says. */
    g_autofree char *name = g_build_filename("/tmp", base, NULL);

    add_under(paths, search->symfs, name);
    add_under(paths, search->symfs, base);
    if (search->may_be_local)
        add_under(paths, local_root(search), name);
    for (size_t i = 0; i < paths->len; i++)
        if (g_file_test(paths->pdata[i], G_FILE_TEST_IS_REGULAR))
            return g_strdup(paths->pdata[i]);
    return NULL;
}
