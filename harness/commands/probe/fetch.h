/* An object as a fetch argument of a uprobe, by the kernel's Documentation/trace/uprobetracer.rst. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_FETCH_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_FETCH_H

#include "harness/commands/probe/object.h"

struct probe_fetch {
    char *fetch; /* "+16(%sp)" */
    char *type;  /* "s32" */
};

/* The context has no sample. `type` is the argument's, and may be NULL. Fails with a PROBE_FAULT. */
bool probe_fetch_make(const struct probe_context *context, struct probe_object *object, const char *type,
                      struct probe_fetch *fetch, GError **error);
void probe_fetch_clear(struct probe_fetch *fetch);

#endif
