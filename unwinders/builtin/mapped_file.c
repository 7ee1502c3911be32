#include "unwinders/builtin/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MAX_BUILD_ID 64

static bool map_descriptor(struct mapped_file *file, int descriptor)
{
    struct stat status;

    if (fstat(descriptor, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > SIZE_MAX / 2) {
        errno = S_ISREG(status.st_mode) ? EFBIG : ENODEV;
        return false;
    }
    if (status.st_size == 0)
        return true;

    void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);

    if (bytes == MAP_FAILED)
        return false;
    *file = (struct mapped_file){bytes, status.st_size};
    return true;
}

bool mapped_file_init(struct mapped_file *file, const char *path)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    *file = (struct mapped_file){0};
    if (descriptor < 0)
        return false;

    bool mapped = map_descriptor(file, descriptor);
    int error = errno;

    close(descriptor);
    errno = error;
    return mapped;
}

void mapped_file_deinit(struct mapped_file *file)
{
    if (file->bytes)
        munmap((void *)file->bytes, file->size);
    *file = (struct mapped_file){0};
}

static bool read_build_id(const struct elf_image *image, char hex[static 2 * MAX_BUILD_ID + 1])
{
    struct elf_section section;

    if (!elf_find_section(image, ".note.gnu.build-id", &section))
        return false;

    struct cursor note = elf_cursor(image, section.bytes, section.size, section.name);
    uint64_t name_size = cursor_u32(&note);
    uint32_t size = cursor_u32(&note);

    cursor_bytes(&note, 4 + (name_size + 3) / 4 * 4); /* the type and the padded name */
    if (size < 2 || size > MAX_BUILD_ID)
        return false;
    for (uint32_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", cursor_u8(&note));
    return cursor_ok(&note);
}

static char *map_by_build_id(struct mapped_file *file, const struct elf_image *image, const char *root)
{
    char wanted[2 * MAX_BUILD_ID + 1], found[2 * MAX_BUILD_ID + 1], path[PATH_MAX];

    if (!read_build_id(image, wanted))
        return NULL;
    snprintf(path, sizeof path, "%s/.build-id/%.2s/%s.debug", root, wanted, wanted + 2);
    if (!mapped_file_init(file, path))
        return NULL;

    struct cursor cursor = cursor_make(file->bytes, file->size, path, "ELF header");
    struct elf_image debug;

    if (elf_image_init(&debug, &cursor) && read_build_id(&debug, found) && strcmp(wanted, found) == 0)
        return strdup(path);
    mapped_file_deinit(file);
    return NULL;
}

static char *map_by_debug_link(struct mapped_file *file, const struct elf_image *image, const char *root)
{
    struct elf_section section;

    if (!elf_find_section(image, ".gnu_debuglink", &section))
        return NULL;

    struct cursor link = elf_cursor(image, section.bytes, section.size, section.name);
    const char *name = cursor_string(&link);

    cursor_bytes(&link, -cursor_offset(&link) % 4);

    uint32_t checksum = cursor_u32(&link);
    const char *last_slash = strrchr(image->name, '/');
    int folder_length = last_slash ? last_slash + 1 - image->name : 0;
    const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {root, ""}};

    if (!cursor_ok(&link) || strchr(name, '/'))
        return NULL;
    for (size_t i = 0; i < sizeof places / sizeof places[0]; i++) {
        char path[PATH_MAX];

        snprintf(path, sizeof path, "%s%.*s%s%s", places[i][0], folder_length, image->name, places[i][1],
                 name);
        if (mapped_file_init(file, path) && crc32_z(0, file->bytes, file->size) == checksum)
            return strdup(path);
        mapped_file_deinit(file);
    }
    return NULL;
}

char *map_debug_file(struct mapped_file *file, const struct elf_image *image, const char *root)
{
    char *path = map_by_build_id(file, image, root);

    if (path)
        return path;
    mapped_file_deinit(file);
    return map_by_debug_link(file, image, root);
}
