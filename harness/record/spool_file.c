#include "harness/record/spool_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>
#include <zstd.h>

#include "harness/system/message.h"

#define COMPRESSION_LEVEL (-1)
/* The reserve grows in steps of this size, and is at least this large. */
#define RESERVE_STEP (1 << 20)

struct batch_header {
    size_t size, packed_size;
};

struct spool_file {
    FILE *stream;
    GByteArray *packed;
    ZSTD_CCtx *compressor;
    off_t written, allocated;
    int shortage;
};

/* A file system that cannot reserve room does without. */
static void grow_reserve(struct spool_file *file)
{
    off_t wanted = 2 * file->written + RESERVE_STEP;

    if (wanted <= file->allocated)
        return;
    if (fallocate(fileno(file->stream), 0, file->allocated, wanted + RESERVE_STEP - file->allocated) == 0)
        file->allocated = wanted + RESERVE_STEP;
    else if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
        file->shortage = errno;
}

struct spool_file *spool_file_create(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "spool-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

    if (descriptor < 0) {
        set_errno_error(error, "cannot make a file in %s", folder);
        return NULL;
    }
    g_unlink(path);

    struct spool_file *file = g_new0(struct spool_file, 1);

    file->stream = fdopen(descriptor, "w+");
    file->packed = g_byte_array_new();
    file->compressor = ZSTD_createCCtx();
    grow_reserve(file);
    if (file->shortage) {
        set_error(error, "there is no room for the samples: %s", g_strerror(file->shortage));
        g_clear_pointer(&file, spool_file_destroy);
    }
    return file;
}

void spool_file_destroy(struct spool_file *file)
{
    fclose(file->stream);
    g_byte_array_unref(file->packed);
    ZSTD_freeCCtx(file->compressor);
    g_free(file);
}

bool spool_file_write(struct spool_file *file, const void *bytes, size_t size, GError **error)
{
    struct batch_header header = {.size = size};

    g_byte_array_set_size(file->packed, ZSTD_compressBound(size));
    header.packed_size = ZSTD_compressCCtx(file->compressor, file->packed->data, file->packed->len, bytes,
                                           size, COMPRESSION_LEVEL);
    if (ZSTD_isError(header.packed_size))
        return fail(error, "cannot compress the samples: %s", ZSTD_getErrorName(header.packed_size));
    if (fwrite(&header, sizeof header, 1, file->stream) != 1 ||
        fwrite(file->packed->data, header.packed_size, 1, file->stream) != 1 || fflush(file->stream) != 0)
        return fail_errno(error, "cannot write the samples");
    file->written += (off_t)(sizeof header + header.packed_size);
    grow_reserve(file);
    return true;
}

int spool_file_shortage(const struct spool_file *file)
{
    return file->shortage;
}

bool spool_file_rewind(struct spool_file *file, GError **error)
{
    return (ftruncate(fileno(file->stream), file->written) == 0 && fseeko(file->stream, 0, SEEK_SET) == 0) ||
           fail_errno(error, "cannot write the samples");
}

bool spool_file_read(struct spool_file *file, GByteArray *batch, GError **error)
{
    struct batch_header header;

    g_byte_array_set_size(batch, 0);
    if (fread(&header, sizeof header, 1, file->stream) != 1)
        return !ferror(file->stream) ||
               fail_errno(error, "cannot read the samples back from their temporary file");
    g_byte_array_set_size(file->packed, header.packed_size);
    g_byte_array_set_size(batch, header.size);
    return (fread(file->packed->data, header.packed_size, 1, file->stream) == 1 &&
            ZSTD_decompress(batch->data, header.size, file->packed->data, header.packed_size) ==
                header.size) ||
           fail(error, "cannot read the samples back from their temporary file");
}
