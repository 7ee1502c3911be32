#include "harness/commands/bisect/step.h"

#include "harness/commands/bisect/worktree.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

enum step_status step_test(struct trial *trial, const struct regression_search *wanted,
                           const struct step_request *request, GError **error)
{
    const char *input = wanted->followed ? wanted->followed->input : NULL;
    bool is_among_inputs = input && g_strv_contains((const char *const *)trial->inputs, input);
    g_autofree char *commit = worktree_describe_head(request->checkout);
    g_autoptr(GError) obstacle = NULL;
    g_autoptr(change_t) shown = NULL;

    if (input && !trial->record && !is_among_inputs) {
        set_error(error, "the finding is in %s; name that input as the results do", input);
        return STEP_ABORT;
    }

    g_autoptr(results_t) results = trial_run(trial, request->checkout, input, &obstacle);
    enum presence presence =
        results ? regression_look_for(wanted, results, &shown, &obstacle) : REGRESSION_HIDDEN;

    if (!interrupt_check(error))
        return STEP_ABORT;
    if (presence == REGRESSION_ERROR) {
        g_propagate_error(error, g_steal_pointer(&obstacle));
        return STEP_ABORT;
    }
    if (presence == REGRESSION_HIDDEN) {
        message("%s: cannot test: %s", commit, obstacle->message);
        return STEP_CANNOT_TEST;
    }

    g_autofree char *description = shown ? regression_describe(shown) : NULL;

    message("%s: %s%s", commit, shown ? "bad: " : "good", shown ? description : "");
    return (presence == REGRESSION_PRESENT) != request->looks_for_fix ? STEP_NEW : STEP_OLD;
}

enum step_status bisect_step(struct trial *trial, const struct step_request *request, GError **error)
{
    g_autoptr(results_t) good = NULL;
    g_autoptr(results_t) bad = NULL;

    if ((request->good_results && !(good = results_read(request->good_results, error))) ||
        (request->bad_results && !(bad = results_read(request->bad_results, error))))
        return STEP_ABORT;

    g_auto(regression_search_t) wanted = {
        .good = good, .bad = bad, .id = request->finding, .is_recorded_afresh = trial->record};

    if (bad && !regression_choose(&wanted, error))
        return STEP_ABORT;
    if (bad && !wanted.followed) {
        set_error(error, "%s has no %sregression from %s", request->bad_results,
                  request->finding ? "such " : "", request->good_results);
        return STEP_ABORT;
    }
    return step_test(trial, &wanted, request, error);
}
