#include "harness/commands/inputs.h"

#include "harness/samples/capture/layout.h"
#include "harness/samples/perf/folder.h"
#include "harness/system/message.h"

static int compare_paths(gconstpointer left, gconstpointer right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* A capture that has lost its capture.json counts too, so that it is refused and not passed over. */
static bool is_capture(const char *path)
{
    g_autofree char *metadata = g_build_filename(path, CAPTURE_METADATA, NULL);
    g_autofree char *memory = g_build_filename(path, CAPTURE_MEMORY, NULL);

    return g_file_test(metadata, G_FILE_TEST_EXISTS) || g_file_test(memory, G_FILE_TEST_EXISTS);
}

bool is_folder_of_inputs(const char *path)
{
    return strcmp(path, "-") != 0 && g_file_test(path, G_FILE_TEST_IS_DIR) && !is_capture(path) &&
           !perf_is_folder(path);
}

/* A link is taken only if it is a capture itself, so a cycle of links is no harm. */
static bool find_captures(const char *path, GPtrArray *found, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);

    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *child = g_build_filename(path, name, NULL);

        if (name[0] == '.' || !g_file_test(child, G_FILE_TEST_IS_DIR))
            continue;
        if (is_capture(child))
            g_ptr_array_add(found, g_steal_pointer(&child));
        else if (!g_file_test(child, G_FILE_TEST_IS_SYMLINK) && !find_captures(child, found, error))
            return false;
    }
    return folder;
}

static bool add_folder(GStrvBuilder *inputs, const char *path, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);

    if (!find_captures(path, found, error))
        return false;
    g_ptr_array_sort(found, compare_paths);
    for (guint i = 0; i < found->len; i++)
        g_strv_builder_add(inputs, found->pdata[i]);
    return found->len > 0 || fail(error, "there is no capture in %s", path);
}

GStrv inputs_list(char *const *operands, GError **error)
{
    g_autoptr(GStrvBuilder) inputs = g_strv_builder_new();

    for (; *operands; operands++) {
        if (!is_folder_of_inputs(*operands))
            g_strv_builder_add(inputs, *operands);
        else if (!add_folder(inputs, *operands, error))
            return NULL;
    }
    return g_strv_builder_end(inputs);
}

GOptionEntry architectures_option_entry(char ***lists)
{
    return (GOptionEntry){.long_name = "arch",
                          .arg = G_OPTION_ARG_FILENAME_ARRAY,
                          .arg_data = lists,
                          .description = "Take only these architectures, and insist on them; may be repeated",
                          .arg_description = "NAME[,NAME...]"};
}
