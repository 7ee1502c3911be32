/* The program to record, checked before anything is started. */
#ifndef UNWINDIFF_HARNESS_RECORD_ENGINES_PROGRAM_H
#define UNWINDIFF_HARNESS_RECORD_ENGINES_PROGRAM_H

#include "arch/arch.h"
#include "harness/record/engines/image.h"

struct program {
    char *const *argv; /* borrowed */
    struct image *image;
    const struct arch *arch;
    char *sysroot; /* NULL if the program runs with this machine's own files */
};

/* `sysroot` may be NULL. A `native` program always runs with this machine's own files. */
bool program_init(struct program *program, char *const *argv, const char *sysroot, bool native,
                  GError **error);
void program_deinit(struct program *program);

#endif
