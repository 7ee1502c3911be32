/* A file that holds code, with all of its sources of CFI. Each part is opened when it is first needed. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_OBJECT_FILE_H
#define UNWINDIFF_UNWINDERS_BUILTIN_OBJECT_FILE_H

#include "arch/arch.h"
#include "unwinders/builtin/cfi_table.h"
#include "unwinders/builtin/mapped_file.h"
#include "unwinders/builtin/sframe_row.h"
#include "unwinders/builtin/unwindiff.h"

#define DETAIL_SIZE 256

/* In the order in which they are asked. */
enum cfi_source {
    SOURCE_EH_FRAME,
    SOURCE_DEBUG_FRAME,
    SOURCE_DEBUG_FILE,
    SOURCE_MINI_DEBUG_FILE,
    SOURCE_COUNT,
};

struct object_file {
    struct object_file *next;
    size_t users;
    char *path, *debug_path, *debug_root; /* as in struct unwindiff_mapping */
    bool is_elf;

    enum {
        FILE_UNOPENED,
        FILE_OPEN,
        FILE_UNREADABLE,
        FILE_MALFORMED
    } state;
    char problem[DETAIL_SIZE]; /* why it is unreadable or malformed */
    struct mapped_file mapped, debug_mapped;
    struct elf_image image;
    bool is_go; /* it has code in Go, and maybe in C too */

    char *found_debug_path;
    uint8_t *mini_debug_bytes;
    size_t opened_sources;
    struct cfi_table tables[SOURCE_COUNT];
    uint8_t *expanded[SOURCE_COUNT];
    struct sframe_table sframe;
};

/* Returns NULL when memory runs out. */
struct object_file *object_file_create(const struct unwindiff_mapping *mapping);
void object_file_destroy(struct object_file *file);
bool object_file_matches(const struct object_file *file, const struct unwindiff_mapping *mapping);

/* Returns whether the state is FILE_OPEN. */
bool object_file_open(struct object_file *file, const struct arch *arch);
/* For an open file and an ELF virtual address. With CFI_DAMAGED, `damage` is the failed cursor. */
enum cfi_search object_file_find_fde(struct object_file *file, uint64_t address, struct fde *fde,
                                     struct cursor *damage);

/* Whether an FDE that was read before is this file's answer for the address too. */
static inline bool object_file_holds_fde(const struct object_file *file, const struct fde *fde,
                                         uint64_t address)
{
    return fde->section == &file->tables[SOURCE_EH_FRAME].section && fde_covers(fde, address);
}

/* As cursor_describe(), but without the file's folder, which could crowd out the rest. */
void describe_fault(struct cursor fault, char *text, size_t size);

#endif
