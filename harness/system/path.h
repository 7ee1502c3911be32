/* What a path names, once its links are followed. */
#ifndef UNWINDIFF_HARNESS_SYSTEM_PATH_H
#define UNWINDIFF_HARNESS_SYSTEM_PATH_H

#include <stdbool.h>

/* The absolute path without links, also of a file that does not exist yet. The caller frees it. */
char *path_resolve(const char *path);
/* Whether both exist and are one file, through hard links too. */
bool path_is_same_file(const char *path, const char *other);
/* What follows `folder` in `path`, both resolved: "" if they are equal, NULL if `path` is elsewhere. */
const char *path_below(const char *path, const char *folder);
/*
 * Whether it is a character device, a pipe or an open descriptor such as /dev/stdout, which no file can
 * replace.
 */
bool path_is_stream(const char *path);

#endif
