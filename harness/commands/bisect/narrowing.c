#include "harness/commands/bisect/narrowing.h"

#include "harness/commands/bisect/step.h"
#include "harness/system/message.h"

static void tell_steps_left(guint candidates)
{
    guint steps = g_bit_storage(candidates - 1);

    message("%u commits are left, about %u step%s", candidates, steps, steps == 1 ? "" : "s");
}

static bool repeat_verdicts(const struct narrowing *narrowing, bool *is_stuck, GError **error)
{
    const char *commit;
    json_t *term;

    json_object_foreach (narrowing->journal->verdicts, commit, term)
        if (!worktree_bisect_mark(narrowing->worktree, json_string_value(term), commit, is_stuck, error))
            return false;
    return true;
}

/* A skip is not put in the journal, since a mended build command may be able to test that commit. */
static bool take_step(const struct narrowing *narrowing, bool *is_stuck, GError **error)
{
    struct worktree *worktree = narrowing->worktree;
    g_autofree char *commit = worktree_head(worktree, error);
    struct step_request request = {.checkout = worktree->path, .looks_for_fix = narrowing->looks_for_fix};
    enum step_status status =
        commit ? step_test(narrowing->trial, narrowing->wanted, &request, error) : STEP_ABORT;
    const char *term = status == STEP_OLD ? TERM_BEFORE : status == STEP_NEW ? TERM_AFTER : TERM_SKIP;

    if (status == STEP_ABORT)
        return false;
    if (narrowing->trial->failed_build_log)
        g_ptr_array_add(narrowing->unbuildable, g_strdup(commit));
    return (status == STEP_CANNOT_TEST || journal_add(narrowing->journal, commit, term, error)) &&
           worktree_bisect_mark(worktree, term, commit, is_stuck, error);
}

GStrv narrow_down(const struct narrowing *narrowing, const char *before, const char *after, GError **error)
{
    bool is_stuck = false;

    if (!worktree_bisect_start(narrowing->worktree, before, after, error) ||
        !repeat_verdicts(narrowing, &is_stuck, error))
        return NULL;
    while (true) {
        g_auto(GStrv) candidates = worktree_bisect_candidates(narrowing->worktree, error);

        if (!candidates || is_stuck || g_strv_length(candidates) == 1)
            return g_steal_pointer(&candidates);
        tell_steps_left(g_strv_length(candidates));
        if (!take_step(narrowing, &is_stuck, error))
            return NULL;
    }
}
