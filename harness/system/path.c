#include "harness/system/path.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The kernel's limit. */
#define MAX_LINKS 40

/* Resolves all but the last name, as far as the folders exist. */
static char *resolve_folder(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    char real[PATH_MAX];

    if (realpath(folder, real))
        return g_canonicalize_filename(name, real);
    if (strcmp(folder, path) == 0)
        return g_canonicalize_filename(path, NULL);

    g_autofree char *resolved = resolve_folder(folder);

    return g_canonicalize_filename(name, resolved);
}

static bool is_descriptor(const char *resolved)
{
    return g_pattern_match_simple("/proc/*/fd/*", resolved);
}

/* Stops at an open descriptor, whose link need not lead to any file. */
static char *follow_links(const char *path)
{
    g_autofree char *bare = g_strdup(path);

    for (size_t length = strlen(bare); length > 1 && bare[length - 1] == '/'; length--)
        bare[length - 1] = '\0';

    char *resolved = resolve_folder(bare);

    for (unsigned i = 0; i < MAX_LINKS && !is_descriptor(resolved); i++) {
        g_autofree char *target = g_file_read_link(resolved, NULL);

        if (!target)
            break;

        g_autofree char *folder = g_path_get_dirname(resolved);
        g_autofree char *next = g_build_filename(*target == '/' ? "/" : folder, target, NULL);

        g_free(resolved);
        resolved = resolve_folder(next);
    }
    return resolved;
}

char *path_resolve(const char *path)
{
    char real[PATH_MAX];

    return realpath(path, real) ? g_strdup(real) : follow_links(path);
}

bool path_is_same_file(const char *path, const char *other)
{
    struct stat first, second;

    return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

const char *path_below(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

bool path_is_stream(const char *path)
{
    g_autofree char *followed = follow_links(path);
    struct stat status;

    return stat(path, &status) == 0 &&
           (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode) || is_descriptor(followed));
}
