/* An ELF file as the recorder needs it: its segments, its function symbols and its debug file. */
#ifndef UNWINDIFF_HARNESS_RECORD_IMAGE_H
#define UNWINDIFF_HARNESS_RECORD_IMAGE_H

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

struct image {
    char *path;
    Elf *elf;
    GElf_Ehdr header;
    GArray *loads;     /* of GElf_Phdr */
    char *interpreter; /* these three may be NULL */
    char *build_id;    /* in hex */
    char *debug_path;
    Elf *debug_elf;
    GArray *functions; /* read at the first need */
};

/* Addresses are the file's own. */
struct image_function {
    const char *name;
    uint64_t start, size;
    bool is_resolver; /* an IFUNC: it only chooses the function of this name */
};

/* A debug file is looked for under `sysroot`, which may be NULL, and then on this machine. */
struct image *image_open(const char *path, const char *sysroot, GError **error);
void image_close(struct image *image);

/* Appends each struct image_function that has this raw or demangled name, with or without parameters. */
void image_find_functions(struct image *image, const char *name, GArray *found);
/* The function that starts at the address or holds it; NULL if there is none. */
const struct image_function *image_function_at(struct image *image, uint64_t address);
bool image_has_code_at(const struct image *image, uint64_t address);
/* The strings of .comment, which name the compilers and the linker, joined by "; ". The caller frees it. */
char *image_toolchain(const struct image *image);

#endif
