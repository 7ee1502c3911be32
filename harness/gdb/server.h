/*
 * The target's side of GDB's remote protocol (GDB's manual, appendix E), for one stopped thread that can
 * only be read. It does no input or output of its own.
 */
#ifndef UNWINDIFF_HARNESS_GDB_SERVER_H
#define UNWINDIFF_HARNESS_GDB_SERVER_H

#include "harness/gdb/live.h"

struct server {
    const struct gdb_live_program *program;
    const struct gdb_live_stop *stop; /* may change between backtraces */
    bool acknowledges;                /* true on a new connection, until GDB turns it off */
};

/* Takes each whole packet off the front of `received`, and appends its reply to `replies`. */
bool server_answer(struct server *server, GString *received, GString *replies, GError **error);

#endif
