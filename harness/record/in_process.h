/* Unwinders that run inside the recorded program. unwinders/in-process/ has the other side. */
#ifndef UNWINDIFF_HARNESS_RECORD_IN_PROCESS_H
#define UNWINDIFF_HARNESS_RECORD_IN_PROCESS_H

#include "harness/record/tracee.h"

struct in_process;

/* `specs` are what --in-process takes, and end with NULL. Checks all that can be checked from the files. */
struct in_process *in_process_create(char *const *specs, const struct program *program, GError **error);
void in_process_destroy(struct in_process *in_process);

/* Loads them into a program that stands at its entry point, and declares them to the writer. */
bool in_process_load(struct in_process *in_process, struct tracee *tracee, struct capture_writer *writer,
                     GError **error);
/* Asks each of them about the current instruction, and spools the answers. `stack` is scratch space. */
bool in_process_ask(struct in_process *in_process, struct spool *spool, struct stack *stack, GError **error);

#endif
