/*
 * The harness's one error convention, and its messages.
 *
 * A function that can fail returns false or NULL and sets its last argument, a GError. The text says
 * what happened, where, and what to do. It starts in lower case and has no final full stop.
 */
#ifndef UNWINDIFF_HARNESS_SYSTEM_MESSAGE_H
#define UNWINDIFF_HARNESS_SYSTEM_MESSAGE_H

#include <glib.h>
#include <stdbool.h>

#include "unwinders/cursor.h"

void set_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends ": " and the text for errno. */
void set_errno_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
void set_cursor_error(GError **error, const struct cursor *cursor);

/* These set the error and are false. They are macros so that the compiler and the linter can see that. */
#define fail(error, ...) (set_error(error, __VA_ARGS__), never())
#define fail_errno(error, ...) (set_errno_error(error, __VA_ARGS__), never())
#define fail_cursor(error, cursor) (set_cursor_error(error, cursor), never())

static inline bool never(void)
{
    return false;
}

/* Prints "unwindiff: " and a line to stderr, in place of any progress line. */
void message(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Whether it is time to redraw the progress line. Never true unless stderr is a terminal. */
bool progress_due(void);
void progress_show(const char *format, ...) G_GNUC_PRINTF(1, 2);
void progress_clear(void);

#endif
