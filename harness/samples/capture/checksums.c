#include "harness/samples/capture/checksums.h"

#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>

#include "harness/samples/capture/layout.h"
#include "harness/system/folder.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define MEMBER "checksums"

/* A path may hold any bytes, and a JSON key may not. */
static char *key_of(const char *name)
{
    return g_uri_escape_string(name, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH "[]", FALSE);
}

/* CRC-32, because root/ may be large and is summed each time that the capture is opened. */
static json_t *sum_file(const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    uint8_t buffer[65536];
    uLong sum = 0;

    if (!file) {
        set_errno_error(error, "the capture is not whole: cannot read %s", path);
        return NULL;
    }
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, file));)
        sum = crc32_z(sum, buffer, size);

    bool is_read = !ferror(file) || fail_errno(error, "cannot read %s", path);

    fclose(file);
    return is_read && interrupt_check(error) ? json_sprintf("%08lx", sum) : NULL;
}

/* Of the members and not of the text, so that a new layout or a byte order mark changes nothing. */
static json_t *sum_metadata(const json_t *metadata)
{
    g_autoptr(json_t) rest = json_deep_copy(metadata);

    json_object_del(json_object_get(rest, MEMBER), CAPTURE_METADATA);

    g_autofree char *text = json_dumps(rest, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(10));

    return json_sprintf("%08lx", crc32_z(0, (const Bytef *)text, strlen(text)));
}

bool checksums_add(const char *folder, json_t *metadata, GError **error)
{
    g_autoptr(GPtrArray) names = folder_list_files(folder, error);
    json_t *sums = json_object();

    json_object_set_new(metadata, MEMBER, sums);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        g_autofree char *key = key_of(names->pdata[i]);

        /* Only the trials of `reduce` have links, and there are hundreds of trials. */
        if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
            json_object_set_new(sums, key, sum_file(path, error)) != 0)
            return false;
    }
    json_object_set_new(sums, CAPTURE_METADATA, sum_metadata(metadata));
    return names;
}

bool checksums_exist(const json_t *metadata)
{
    return json_object_get(metadata, MEMBER);
}

bool checksums_cover(const json_t *metadata, const char *name)
{
    g_autofree char *key = key_of(name);

    return json_object_get(json_object_get(metadata, MEMBER), key);
}

static bool verify_file(const char *folder, const char *name, const json_t *expected, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;

    if (stat(path, &status) != 0)
        return (errno == ENOENT && g_str_has_prefix(name, CAPTURE_ROOT "/")) ||
               fail_errno(error, "the capture is not whole: cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is damaged: %s is not a regular file", folder, name);

    g_autoptr(json_t) sum = sum_file(path, error);

    return sum && (json_equal(sum, expected) ||
                   fail(error,
                        "%s is damaged: %s has changed, or does not belong to this recording; its checksum "
                        "is not the one in " CAPTURE_METADATA,
                        folder, name));
}

bool checksums_verify(const char *folder, const json_t *metadata, bool with_root, GError **error)
{
    g_autoptr(json_t) own_sum = sum_metadata(metadata);
    json_t *sums = json_object_get(metadata, MEMBER), *sum;
    const char *key;

    if (!json_equal(own_sum, json_object_get(sums, CAPTURE_METADATA)))
        return fail(error,
                    "%s is damaged: " CAPTURE_METADATA " has changed since it was recorded. If you edited it "
                    "on purpose, remove its \"" MEMBER "\"",
                    folder);
    json_object_foreach (sums, key, sum) {
        g_autofree char *name = g_uri_unescape_string(key, NULL);

        if (strcmp(key, CAPTURE_METADATA) == 0 || (!with_root && g_str_has_prefix(key, CAPTURE_ROOT "/")))
            continue;
        if (!verify_file(folder, name ?: key, sum, error))
            return false;
    }
    return true;
}
