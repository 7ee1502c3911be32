/*
 * The one check that every command makes of its outputs, before it starts to work. An output may replace
 * an earlier output of its own kind or an empty file, and never an input or another output.
 */
#ifndef UNWINDIFF_HARNESS_SYSTEM_GUARD_H
#define UNWINDIFF_HARNESS_SYSTEM_GUARD_H

#include <glib.h>
#include <stdbool.h>

/* How to recognize an earlier output, whichever release wrote it. Members that do not apply are NULL. */
struct output_kind {
    const char *name; /* as in "is not a results file" */
    /* A file. */
    const char *start, *mark; /* the text that it starts with, and text that is somewhere in it */
    const char *list;         /* it is a JSON object with a "version" and this array */
    const char *member, *absent_member;
    /* A folder, which is replaced with all that is in it. */
    bool (*check_folder)(const char *path, GError **error);
    const char *const *parts; /* the names that will be written in it; ends with NULL */
};

/* Start from all zeroes: `g_auto(guard_t) guard = {0};` */
struct guard {
    GSList *inputs, *outputs;
};

void guard_clear(struct guard *guard);

typedef struct guard guard_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(guard_t, guard_clear)

/* These copy their paths, and ignore NULL. "-" is standard input or output. */
void guard_add_input(struct guard *guard, const char *path);
void guard_add_inputs(struct guard *guard, char *const *paths);
/* Each of `specs` is what -u and --in-process take: a name or [NAME=]PATH. */
void guard_add_unwinders(struct guard *guard, char *const *specs);
void guard_add_output(struct guard *guard, const char *path, const struct output_kind *kind);

/* Fails if an output cannot be written, or if writing it would lose something. */
bool guard_check(const struct guard *guard, GError **error);

#endif
