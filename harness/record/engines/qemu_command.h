/* Starts QEMU in the same way for the stub and for the plugin. */
#ifndef UNWINDIFF_HARNESS_RECORD_ENGINES_QEMU_COMMAND_H
#define UNWINDIFF_HARNESS_RECORD_ENGINES_QEMU_COMMAND_H

#include "harness/record/engines/engine.h"

/* The caller frees the path. */
char *qemu_find(const struct arch *arch, GError **error);
/* Prefers the QEMU that set-up has fetched, unless the user names one. */
char *qemu_find_for_plugin(const struct arch *arch, GError **error);
/* Sets the engine's `version`, `cpu` and `is_emulated`. */
bool qemu_prepare(struct engine *engine, const char *emulator, GError **error);
/* `options` are QEMU's own, and end with NULL. */
bool qemu_spawn(struct engine *engine, const char *emulator, const char *const *options, GError **error);

#endif
