/*
 * One GDB process that runs gdb_backtrace.py. A request is a line on its standard input and a reply is a line
 * on its standard output. While GDB works on one, it reads the program through a private Unix socket.
 */
#ifndef UNWINDIFF_HARNESS_GDB_PROCESS_H
#define UNWINDIFF_HARNESS_GDB_PROCESS_H

#include "harness/gdb/server.h"

struct gdb_process;

enum gdb_outcome {
    GDB_REPLIED,
    GDB_DIED,
    GDB_HUNG,
    GDB_FAILED, /* not GDB's doing, as after Ctrl-C or an error in the script; the error is set */
};

/* Finds GDB. The caller frees the path. */
char *gdb_find(GError **error);

/* Borrows `program`. Returns at once: GDB starts up in the background. */
struct gdb_process *gdb_process_start(const char *path, const struct gdb_live_program *program,
                                      GError **error);

/*
 * Sends a request, which ends with a newline, and serves the stopped thread until GDB has replied or has used
 * `cpu_seconds`. `*reply` is the line, or else says what became of GDB, which cannot be asked again. It is
 * valid until the next call.
 */
enum gdb_outcome gdb_process_ask(struct gdb_process *process, const char *request,
                                 const struct gdb_live_stop *stop, unsigned cpu_seconds, const char **reply,
                                 GError **error);
void gdb_process_destroy(struct gdb_process *process);

#endif
