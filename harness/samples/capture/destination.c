#include "harness/samples/capture/destination.h"

#include <errno.h>
#include <sys/stat.h>

#include "harness/samples/capture/contents.h"
#include "harness/samples/capture/layout.h"
#include "harness/system/folder.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

const struct output_kind capture_output = {.check_folder = capture_check_destination, .parts = capture_parts};

bool capture_check_destination(const char *path, GError **error)
{
    struct stat status;

    if (!*path)
        return fail(error, "the capture's name is empty");
    if (lstat(path, &status) != 0)
        return errno == ENOENT || fail_errno(error, "cannot write a capture to %s", path);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return fail(error, "%s exists and is not a capture; choose another name", path);

    g_autoptr(GDir) folder = g_dir_open(path, 0, error);

    if (!folder || !g_dir_read_name(folder))
        return folder;

    g_autofree char *metadata_path = g_build_filename(path, CAPTURE_METADATA, NULL);
    g_autoptr(json_t) metadata =
        g_file_test(metadata_path, G_FILE_TEST_IS_REGULAR) ? json_read(metadata_path, NULL) : NULL;

    if (g_strcmp0(json_member_text(metadata, "format"), CAPTURE_FORMAT) != 0)
        return fail(error, "%s is a folder that is not a capture; choose another name", path);
    return contents_check_own(path, metadata, error);
}

char *destination_stage(const char *destination, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(destination);
    g_autofree char *staged = g_build_filename(parent, ".unwindiff-partial-XXXXXX", NULL);

    if (g_mkdir_with_parents(parent, 0777) != 0 || !g_mkdtemp_full(staged, 0777)) {
        set_errno_error(error, "cannot write a capture in %s", parent);
        return NULL;
    }
    return g_steal_pointer(&staged);
}

bool destination_commit(const char *destination, const char *staged, GError **error)
{
    /* Recording takes a while, and the destination may have changed since it was first checked. */
    if (!capture_check_destination(destination, error))
        return false;
    if (rename(staged, destination) == 0)
        return true;

    g_autofree char *retired = g_strconcat(staged, "-old", NULL);

    if ((errno != ENOTEMPTY && errno != EEXIST) || rename(destination, retired) != 0)
        return fail_errno(error, "cannot replace %s", destination);
    if (rename(staged, destination) != 0) {
        set_errno_error(error, "cannot replace %s", destination);
        rename(retired, destination);
        return false;
    }
    folder_remove(retired);
    return true;
}
