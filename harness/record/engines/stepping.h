/* Makes events by single steps, for an engine that has live control. */
#ifndef UNWINDIFF_HARNESS_RECORD_ENGINES_STEPPING_H
#define UNWINDIFF_HARNESS_RECORD_ENGINES_STEPPING_H

#include "harness/record/engines/engine.h"

/* Serves as `advance` in struct engine_operations. */
bool stepping_advance(struct engine *engine, GError **error);

#endif
