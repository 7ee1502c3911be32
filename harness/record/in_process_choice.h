/* From what --in-process was given to a shared object that suits the program. */
#ifndef UNWINDIFF_HARNESS_RECORD_IN_PROCESS_CHOICE_H
#define UNWINDIFF_HARNESS_RECORD_IN_PROCESS_CHOICE_H

#include "harness/record/engines/program.h"

struct in_process_choice {
    char *name;
    char *path;        /* absolute; NULL for a supplied unwinder that the architecture lacks */
    uint64_t function; /* its address, once it is loaded */
};

/* An array of struct in_process_choice. */
GArray *in_process_choose(char *const *specs, const struct program *program, GError **error);
/* The path of one of our own shared objects, which need not exist. The caller frees it. */
char *in_process_supplied_path(const struct arch *arch, const char *name);

#endif
