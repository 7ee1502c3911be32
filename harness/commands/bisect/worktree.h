/*
 * A temporary git worktree. It has a HEAD and a bisection of its own, so the user's checkout stays as it is.
 */
#ifndef UNWINDIFF_HARNESS_COMMANDS_BISECT_WORKTREE_H
#define UNWINDIFF_HARNESS_COMMANDS_BISECT_WORKTREE_H

#include <glib.h>
#include <stdbool.h>

struct worktree {
    char *repository;
    char *scratch; /* a folder for the caller's files too, removed with the worktree */
    char *path;
    bool is_added;
    bool keeps_products; /* untracked files stay from one commit to the next */
};

/* Checks the repository. Nothing is added to it before the first checkout. */
struct worktree *worktree_create(const char *repository, bool keeps_products, GError **error);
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

/*
 * Runs `git bisect run` with a step that exits with 0 for a commit like `before` and 1 for one like `after`.
 * Returns the commits that may be the first like `after`, newest first: several where some were skipped.
 */
char **worktree_bisect(struct worktree *worktree, const char *before, const char *after, char *const *step,
                       GError **error);

#endif
