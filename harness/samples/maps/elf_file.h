/* One ELF file, opened for reading. It holds no descriptor, so a recording may have thousands open. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_ELF_FILE_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_ELF_FILE_H

#include <gelf.h>
#include <glib.h>

#include "unwinders/cursor.h"
#include "unwinders/unwinder.h"

/* Addresses are ELF virtual addresses. */
struct elf_file {
    char *path;
    GBytes *image;
    Elf *elf;
    unsigned machine;
    unsigned word_size;
    bool is_big_endian, is_position_independent;
    uint64_t mode_bits; /* its architecture's */
    uint64_t entry;     /* without them */
    char *build_id;     /* in hex; "" if it has none */
    size_t segment_count;
    struct segment segments[MAX_SEGMENTS]; /* the loadable ones */
};

/* Maps a regular file. Anything else, such as a device that a recording names, is not even opened. */
GBytes *map_regular_file(const char *path, GError **error);

struct elf_file *elf_file_open(const char *path, GError **error);
/* The file inside .gnu_debugdata, or NULL. */
struct elf_file *elf_file_open_mini_debug(const struct elf_file *file);
void elf_file_close(struct elf_file *file);

typedef struct elf_file elf_file_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(elf_file_t, elf_file_close)

/* Fails for a file that is cut short, or is a debug file without the code. */
bool elf_file_check_loadable(const struct elf_file *file, GError **error);

/* NULL if there is no such section, or it has no bytes in this file. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* The bytes from an address to the end of its segment. There are none if no segment holds the address. */
struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address);
/* The value of an entry of the dynamic section, or 0. */
uint64_t elf_file_dynamic_value(const struct elf_file *file, uint64_t tag);
/* False after the last one of the type. `index` starts at 0. */
bool elf_file_next_segment(const struct elf_file *file, uint32_t type, size_t *index, GElf_Phdr *header);
/* The value of a note among these. It has no bytes if there is no such note. */
struct cursor elf_find_note(struct cursor notes, const char *owner, uint32_t type);

#endif
