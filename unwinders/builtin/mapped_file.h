/* Files mapped for reading, and the search for an ELF file's separate debug file. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_MAPPED_FILE_H
#define UNWINDIFF_UNWINDERS_BUILTIN_MAPPED_FILE_H

#include "unwinders/builtin/elf_image.h"

struct mapped_file {
    const uint8_t *bytes; /* NULL for an empty file */
    size_t size;
};

/* Returns false with errno set. Only a regular file is opened. */
bool mapped_file_init(struct mapped_file *file, const char *path);
/* Accepts a zeroed one. */
void mapped_file_deinit(struct mapped_file *file);

/*
 * Looks where GDB does: under `root` by build ID, then by debug link beside the file, in its .debug folder
 * and under `root`. Maps the first one whose build ID or CRC matches, and returns its path to be freed.
 */
char *map_debug_file(struct mapped_file *file, const struct elf_image *image, const char *root);

#endif
