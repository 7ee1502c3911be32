/*
 * Running out of descriptors or memory, which is the machine's fault and never an unwinder's. Libraries
 * report it as some other failure, or die of it, so it is recognized by what it leaves in errno.
 */
#ifndef UNWINDIFF_UNWINDERS_SHORTAGE_H
#define UNWINDIFF_UNWINDERS_SHORTAGE_H

#include <stdbool.h>

/* The exit status by which an adapter says so. It is EX_OSERR of <sysexits.h>. */
#define SHORTAGE_EXIT_STATUS 71

/* Remembers a shortage that errno shows now. */
void shortage_note(void);
/* Does that, then says what this process has ever run out of: "memory", "file descriptors" or NULL. */
const char *shortage_found(void);
/* From now on, an exit or a crash that follows a shortage names it on stderr, and has this exit status. */
void shortage_watch(int exit_status);

#endif
