/*
 * The verdicts of a bisection so far, in a file in the repository's git folder. It is written after each
 * step, so `--resume` can go on however the last run ended.
 */
#ifndef UNWINDIFF_HARNESS_COMMANDS_BISECT_JOURNAL_H
#define UNWINDIFF_HARNESS_COMMANDS_BISECT_JOURNAL_H

#include "harness/system/text.h"

struct journal {
    char *path;
    json_t *verdicts; /* from a commit's hash to git's term for it, in the order of the steps */
};

/* `question` is all that the verdicts depend on but the build command, and ends with NULL. */
void journal_init(struct journal *journal, const char *git_folder, const char *const *question);
void journal_clear(struct journal *journal);

typedef struct journal journal_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(journal_t, journal_clear)

/* Reads the verdicts of an earlier run with the same question, if there was one. */
bool journal_read(struct journal *journal, GError **error);
bool journal_add(struct journal *journal, const char *commit, const char *term, GError **error);
void journal_discard(struct journal *journal);

#endif
