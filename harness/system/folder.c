#include "harness/system/folder.h"

#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>

#define OPEN_FOLDER_LIMIT 16

static bool add_files(GPtrArray *names, const char *top, const char *below, GError **error)
{
    g_autofree char *path = g_build_filename(top, below, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);

    for (const char *entry; folder && (entry = g_dir_read_name(folder));) {
        g_autofree char *name = g_build_filename(below, entry, NULL);
        g_autofree char *entry_path = g_build_filename(path, entry, NULL);
        struct stat status;

        if (lstat(entry_path, &status) != 0 || !S_ISDIR(status.st_mode))
            g_ptr_array_add(names, g_steal_pointer(&name));
        else if (!add_files(names, top, name, error))
            return false;
    }
    return folder;
}

static int compare_names(gconstpointer left, gconstpointer right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

GPtrArray *folder_list_files(const char *path, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    if (!add_files(names, path, "", error))
        return NULL;
    g_ptr_array_sort(names, compare_names);
    return g_steal_pointer(&names);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDER_LIMIT, FTW_DEPTH | FTW_PHYS);
}
