/* How each variable fared over all the places where it was looked for, which decides the exit status. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_TALLY_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_TALLY_H

#include <jansson.h>

#include "harness/commands/probe/probe.h"

/* A table for the functions below. The caller frees it. */
GHashTable *probe_tally_create(void);
/* `fault` is NULL where the variable was resolved. Returns the start of its JSON object. */
json_t *probe_tally_add(GHashTable *tally, const struct probe_argument *argument, const GError *fault);
enum probe_result probe_tally_result(GHashTable *tally, const struct probe_request *request, GError **error);

#endif
