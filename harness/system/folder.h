/* Folders, with all that is below them. */
#ifndef UNWINDIFF_HARNESS_SYSTEM_FOLDER_H
#define UNWINDIFF_HARNESS_SYSTEM_FOLDER_H

#include <glib.h>

/* All below a folder but the folders, by their paths from it and in order. Links are listed, not followed. */
GPtrArray *folder_list_files(const char *path, GError **error);
/* Removes a folder and all that is in it, without following links. What cannot be removed is left. */
void folder_remove(const char *path);

#endif
