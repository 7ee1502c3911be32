/* An object's value in a frame of a sample, as text in the manner of a debugger. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_VALUE_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_VALUE_H

#include "harness/commands/probe/object.h"

/*
 * `type` is the argument's, and may be NULL. A member that cannot be read shows as <optimised out> or the
 * like. Fails with a PROBE_FAULT if no part can be read. The caller frees the text.
 */
char *probe_value_text(const struct probe_context *context, struct probe_object *object, const char *type,
                       GError **error);

#endif
