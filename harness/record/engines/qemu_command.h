/* Starts QEMU in the same way for the stub and for the plugin. */
#ifndef UNWINDIFF_HARNESS_RECORD_ENGINES_QEMU_COMMAND_H
#define UNWINDIFF_HARNESS_RECORD_ENGINES_QEMU_COMMAND_H

#include "harness/record/engines/engine.h"

/* Finds the emulator, and sets the engine's `version`, `cpu` and `is_emulated`. The caller frees the path. */
char *qemu_find(struct engine *engine, GError **error);
/* `options` are QEMU's own, and end with NULL. */
bool qemu_spawn(struct engine *engine, const char *emulator, const char *const *options, GError **error);

#endif
