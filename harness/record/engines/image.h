/* An ELF file as the recorder needs it: its segments, its function symbols and its debug file. */
#ifndef UNWINDIFF_HARNESS_RECORD_ENGINES_IMAGE_H
#define UNWINDIFF_HARNESS_RECORD_ENGINES_IMAGE_H

#include "harness/samples/maps/elf_file.h"

struct image {
    const char *path;
    struct elf_file *file;
    struct elf_file *debug, *mini_debug; /* either may be NULL */
    uint64_t entry;                      /* 0 if it has none */
    char *interpreter;                   /* may be NULL */
    bool is_go;
    GArray *functions;                 /* read at the first need */
    struct function_place *by_address; /* likewise */
};

/* Addresses are the file's own. */
struct image_function {
    const char *name;
    uint64_t start, size;
    bool is_resolver; /* an IFUNC: it only chooses the function of this name */
    uint8_t other;    /* the symbol's st_other */
};

/* A debug file is looked for under `sysroot`, which may be NULL, and then on this machine. */
struct image *image_open(const char *path, const char *sysroot, GError **error);
void image_close(struct image *image);

/* Appends each struct image_function that has this raw or demangled name. */
void image_find_functions(struct image *image, const char *name, GArray *found);
bool image_has_function(struct image *image, const char *name);
/* The function that starts at the address or holds it; NULL if there is none. */
const struct image_function *image_function_at(struct image *image, uint64_t address);
bool image_has_code_at(const struct image *image, uint64_t address);
/* The strings of .comment, which name the compilers and the linker, joined by "; ". The caller frees it. */
char *image_toolchain(const struct image *image);

#endif
