#include "harness/samples/perf/folder.h"

#include "harness/system/message.h"

#define HEADER_NAME "data"
#define PART_PREFIX HEADER_NAME "."

bool perf_is_folder(const char *path)
{
    g_autofree char *header = g_build_filename(path, HEADER_NAME, NULL);

    return strcmp(path, "-") != 0 && g_file_test(header, G_FILE_TEST_IS_REGULAR);
}

char *perf_header_path(const char *path)
{
    return perf_is_folder(path) ? g_build_filename(path, HEADER_NAME, NULL) : g_strdup(path);
}

GPtrArray *perf_list_parts(const char *header_path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(header_path), *base = g_path_get_basename(header_path);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    /* A header that was moved out of its folder has no parts, whatever lies beside it. */
    if (strcmp(base, HEADER_NAME) != 0)
        return g_steal_pointer(&paths);

    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);

    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!g_str_has_prefix(name, PART_PREFIX) ||
            !g_ascii_string_to_unsigned(name + strlen(PART_PREFIX), 10, 0, G_MAXUINT, NULL, NULL))
            continue;

        /* Each numbered file, whichever it is, shows that there must be one more. */
        char *path = g_strdup_printf("%s.%u", header_path, paths->len);

        g_ptr_array_add(paths, path);
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            set_error(error, "a part of the recording is missing: there is no file %s", path);
            return NULL;
        }
    }
    return listing ? g_steal_pointer(&paths) : NULL;
}
