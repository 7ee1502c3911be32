/* The steps between the two ends: git chooses each commit, and is told its verdict. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_BISECT_NARROWING_H
#define UNWINDIFF_HARNESS_COMMANDS_BISECT_NARROWING_H

#include "harness/commands/bisect/journal.h"
#include "harness/commands/bisect/regression.h"
#include "harness/commands/bisect/trial.h"
#include "harness/commands/bisect/worktree.h"

struct narrowing {
    struct worktree *worktree;
    struct trial *trial;
    const struct regression_search *wanted;
    bool looks_for_fix;
    struct journal *journal; /* its verdicts are taken as they are, and the new ones are added */
    GPtrArray *unbuildable;  /* gets the hashes of the commits whose build failed */
};

/*
 * Returns the commits that may be the first like `after`, newest first: several where some cannot be tested.
 */
GStrv narrow_down(const struct narrowing *narrowing, const char *before, const char *after, GError **error);

#endif
