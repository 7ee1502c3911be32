#include "harness/samples/capture/contents.h"

#include "harness/samples/capture/checksums.h"
#include "harness/samples/capture/layout.h"
#include "harness/samples/maps/search.h"
#include "harness/samples/perf/reader.h"
#include "harness/system/folder.h"
#include "harness/system/message.h"

const char *const capture_parts[] = {CAPTURE_METADATA, CAPTURE_PERF_DATA, CAPTURE_ROOT, CAPTURE_TRUTH,
                                     CAPTURE_MEMORY,   CAPTURE_ANSWERS,   NULL};

static bool check_regular(const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    return fail(error, "the capture is damaged: %s is not a regular file", path);
}

static bool check_regular_below(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) names = folder_list_files(folder, error);

    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);

        if (!g_file_test(path, G_FILE_TEST_IS_DIR) && !check_regular(path, error))
            return false;
    }
    return names;
}

bool contents_check_regular(const char *folder, GError **error)
{
    for (const char *const *part = capture_parts; *part; part++) {
        g_autofree char *path = g_build_filename(folder, *part, NULL);
        bool is_folder = strcmp(*part, CAPTURE_ROOT) == 0 || strcmp(*part, CAPTURE_ANSWERS) == 0;

        if (!is_folder && !check_regular(path, error))
            return false;
        if (is_folder && g_file_test(path, G_FILE_TEST_EXISTS) && !check_regular_below(path, error))
            return false;
    }
    return true;
}

/* The mapped file, its debug file, and the process's JIT map. */
static void add_mapped_files(GHashTable *paths, const char *folder, const struct perf_record *record)
{
    g_autofree char *path = capture_root_path(folder, record->mapping.path);
    g_autofree char *jit_map = g_strdup_printf("/tmp/perf-%u.map", record->pid);

    if (!g_hash_table_add(paths, g_strdup(path)))
        return;

    g_autoptr(elf_file_t) file = elf_file_open(path, NULL);
    g_autofree char *debug_name = file ? search_debug_name(record->mapping.path, file) : NULL;

    if (debug_name)
        g_hash_table_add(paths, capture_root_path(folder, debug_name));
    g_hash_table_add(paths, capture_root_path(folder, jit_map));
}

/* A capture without checksums has no list of its files, but its parts name them. */
static void add_named_files(GHashTable *paths, const char *folder, const json_t *metadata)
{
    g_autofree char *perf_data = g_build_filename(folder, CAPTURE_PERF_DATA, NULL);
    struct perf_reader *reader = check_regular(perf_data, NULL) ? perf_reader_open(perf_data, NULL) : NULL;
    const struct perf_record *record;
    const json_t *unwinder;
    size_t index;

    for (const char *const *part = capture_parts; *part; part++)
        g_hash_table_add(paths, g_build_filename(folder, *part, NULL));
    json_array_foreach (json_object_get(metadata, "unwinders"), index, unwinder)
        g_hash_table_add(paths, capture_answers_path(folder, json_member_text(unwinder, "name") ?: ""));
    if (!reader)
        return;
    while (perf_reader_next(reader, &record, NULL) && record)
        if (record->kind == RECORD_MAPPING)
            add_mapped_files(paths, folder, record);
    perf_reader_close(reader);
}

bool contents_check_own(const char *folder, const json_t *metadata, GError **error)
{
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) names = folder_list_files(folder, error);

    if (!checksums_exist(metadata))
        add_named_files(named, folder, metadata);
    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *path = g_build_filename(folder, name, NULL);

        if (!checksums_cover(metadata, name) && !g_hash_table_contains(named, path))
            return fail(error,
                        "%s holds %s, which is not a part of a capture; move it, or choose another name",
                        folder, name);
    }
    return names;
}
