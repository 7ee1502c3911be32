/* For commands whose work is done by a script that comes with unwindiff. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_DELEGATE_H
#define UNWINDIFF_HARNESS_COMMANDS_DELEGATE_H

#include <glib.h>

/*
 * Runs the words, and then `rest`, as a command with our stdout and stderr, and passes Ctrl-C on to it.
 * Returns its exit status, or -1 with the error set.
 */
int delegate(GStrvBuilder *words, char **rest, GError **error);

#endif
