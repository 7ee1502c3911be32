/*
 * A temporary git worktree. It has a HEAD and a bisection of its own, so the user's checkout stays as it is.
 */
#ifndef UNWINDIFF_HARNESS_COMMANDS_BISECT_WORKTREE_H
#define UNWINDIFF_HARNESS_COMMANDS_BISECT_WORKTREE_H

#include <glib.h>
#include <stdbool.h>

struct worktree {
    char *repository;
    char *git_folder; /* the repository's own */
    char *path;
    bool is_added, is_kept;
    bool keeps_products; /* untracked files stay from one commit to the next */
};

/* Checks the repository. Nothing is added to it before the first checkout. */
struct worktree *worktree_create(const char *repository, bool keeps_products, GError **error);
/* Removes it, unless it is kept. */
void worktree_destroy(struct worktree *worktree);

typedef struct worktree worktree_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(worktree_t, worktree_destroy)

/* The full hash of a revision, as the user's checkout understands it. The caller frees it. */
char *worktree_resolve(const struct worktree *worktree, const char *revision, GError **error);
bool worktree_is_ancestor(const struct worktree *worktree, const char *ancestor, const char *descendant);
/* "1a2b3c4 Subject" for the commit that a folder has checked out. The caller frees it. */
char *worktree_describe_head(const char *folder);
/* The hash, author, date and subject, as `git log` shows them. The caller frees them. */
char *worktree_show(const struct worktree *worktree, const char *commit, const char *format, GError **error);

bool worktree_check_out(struct worktree *worktree, const char *commit, GError **error);

/* Leaves it for the user to look into, with the log in it, and says so. */
void worktree_keep(struct worktree *worktree, const char *build_log);
/* The full hash of what is checked out. The caller frees it. */
char *worktree_head(const struct worktree *worktree, GError **error);

/* Not "good" and "bad", since the change that is looked for may be a fix. */
#define TERM_BEFORE "before"
#define TERM_AFTER "after"
#define TERM_SKIP "skip"

/* These two check out the next commit to test. `*is_stuck` says that only skipped ones are left. */
bool worktree_bisect_start(struct worktree *worktree, const char *before, const char *after, GError **error);
bool worktree_bisect_mark(struct worktree *worktree, const char *term, const char *commit, bool *is_stuck,
                          GError **error);
/* The commits that may still be the first one "after", newest first. */
GStrv worktree_bisect_candidates(const struct worktree *worktree, GError **error);

#endif
