/* Users' text (symbols, paths, an adapter's words) on its way into a terminal, JSON or a command. */
#ifndef UNWINDIFF_HARNESS_SYSTEM_TEXT_H
#define UNWINDIFF_HARNESS_SYSTEM_TEXT_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Valid UTF-8 with each control character spelled out as \xNN. The caller frees it. */
char *printable(const char *text);
/* One word for a shell, in printable characters, and quoted only if it must be. The caller frees it. */
char *shell_word(const char *text);

/* A JSON string from any bytes; JSON null for NULL. */
json_t *json_text(const char *text);
/* "0x…", as every address is written. */
json_t *json_address(uint64_t address);
/* The named member's string, or NULL. */
const char *json_member_text(const json_t *object, const char *key);
/* Reads a file, with or without a byte order mark. The error names the line. */
json_t *json_read(const char *path, GError **error);
/* These replace the file, or a link's target, as a whole or not at all. "-" is stdout. */
bool json_write(const char *path, const json_t *value, GError **error);
bool text_write(const char *path, const char *text, GError **error);

/* Whether stdout is a terminal and NO_COLOR is not set. */
bool colour_is_wanted(void);

#endif
