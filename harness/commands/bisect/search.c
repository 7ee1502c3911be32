#include "harness/commands/bisect/search.h"

#include "harness/commands/bisect/narrowing.h"
#include "harness/system/message.h"

#define MAX_LISTED_REGRESSIONS 10

struct search {
    const struct search_request *request;
    struct trial *trial;
    struct worktree *worktree;
    const char *good, *bad; /* hashes */
    bool looks_for_fix;
    struct journal *journal;
};

static void print_text(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++) {
        g_autofree char *safe = printable(*line);

        puts(safe);
    }
}

static void print_regression(const char *prefix, const struct change *regression, bool names_input)
{
    g_autofree char *description = regression_describe(regression);
    g_autofree char *line =
        g_strconcat(prefix, description, names_input ? " on " : NULL, regression->input, NULL);

    print_text(line);
}

static struct results *try_commit(const struct search *search, const char *commit, const char *role,
                                  const char *input, GError **error)
{
    if (!worktree_check_out(search->worktree, commit, error))
        return NULL;

    g_autofree char *description = worktree_describe_head(search->worktree->path);

    message("%s: testing %s", description, role);

    struct results *results = trial_run(search->trial, search->worktree->path, input, error);

    if (!results)
        g_prefix_error(error, "cannot test %s: ", role);
    if (search->trial->failed_build_log)
        worktree_keep(search->worktree, search->trial->failed_build_log);
    return results;
}

static bool check_something_was_judged(const struct results *results, GError **error)
{
    const char *reason = NULL;

    list_foreach (struct run, run, results->runs) {
        if (run_judged_count(run) > 0)
            return true;
        reason = run->unsupported ?: reason;
    }
    return fail(error, "no sample is judged at the good end%s%s", reason ? ": " : "", reason ?: "");
}

static void print_learned(const struct search *search, const struct regression_search *wanted)
{
    size_t count = list_length(wanted->regressions);
    bool names_input = !search->trial->record;

    if (wanted->followed)
        print_regression("Following ", wanted->followed, names_input);
    else if (count > 0)
        puts("There is no such regression: no sample is worse at the bad end under that finding.");
    else
        puts("There is no regression: no sample is worse at the bad end than at the good one.");
    if (count > (wanted->followed ? 1 : 0))
        puts("--finding ID follows another:");
    for (size_t i = 0; i < MIN(count, MAX_LISTED_REGRESSIONS); i++)
        if (list_at(wanted->regressions, i) != wanted->followed)
            print_regression("  ", list_at(wanted->regressions, i), names_input);
    if (count > MAX_LISTED_REGRESSIONS)
        printf("  and %zu more\n", count - MAX_LISTED_REGRESSIONS);
    fflush(stdout);
}

static bool open_journal(const struct search *search, const struct regression_search *wanted, GError **error)
{
    const struct trial *trial = search->trial;
    const struct change *followed = wanted->followed;
    /* A fresh recording has other samples each time, so there the program's words stand for them. */
    g_autofree char *samples =
        trial->record ? g_strjoinv(" ", (char **)trial->inputs) : ranges_describe(followed->finding.ranges);
    const char *content = "";

    list_foreach (const struct run, run, wanted->bad->runs)
        if (!trial->record && strcmp(run->input, followed->input) == 0)
            content = run->capture_hash ?: "";
    journal_init(search->journal, search->worktree->git_folder,
                 (const char *[]){search->good, search->bad, search->looks_for_fix ? "fix" : "regression",
                                  trial->unwinder, followed->finding.id ?: "", content, samples, NULL});
    if (!search->request->resumes)
        return true;
    if (!journal_read(search->journal, error))
        return false;

    size_t count = json_object_size(search->journal->verdicts);

    if (count)
        message("resuming with the verdict%s of %zu commit%s", count == 1 ? "" : "s", count,
                count == 1 ? "" : "s");
    else
        message("no step of this search was saved, so it starts from the two ends");
    return true;
}

static GStrv find_candidates(const struct search *search, const struct regression_search *wanted,
                             GPtrArray *unbuildable, GError **error)
{
    struct narrowing narrowing = {search->worktree,      search->trial,   wanted,
                                  search->looks_for_fix, search->journal, unbuildable};

    if (!open_journal(search, wanted, error))
        return NULL;
    if (search->looks_for_fix)
        return narrow_down(&narrowing, search->bad, search->good, error);
    return narrow_down(&narrowing, search->good, search->bad, error);
}

/* Later steps have replaced what that build left, so it runs again. */
static void keep_a_failed_build(const struct search *search, char **candidates, const GPtrArray *unbuildable)
{
    list_foreach (const char, commit, unbuildable) {
        if (g_strv_contains((const char *const *)candidates, commit)) {
            part_release(try_commit(search, commit, "once more, to keep its failed build", NULL, NULL));
            return;
        }
    }
}

static bool print_candidates(const struct search *search, char **candidates, GError **error)
{
    const char *change = search->looks_for_fix ? "fix" : "regression";
    bool is_one = !candidates[1];

    if (is_one)
        printf("\nThe %s came with:\n", change);
    else
        printf("\nSome commits cannot be tested. The %s came with one of these:\n", change);
    for (; *candidates; candidates++) {
        g_autofree char *text =
            worktree_show(search->worktree, *candidates,
                          is_one ? "commit %H%nAuthor: %an <%ae>%nDate:   %ad%n%n    %s" : "  %H %s", error);

        if (!text)
            return false;
        print_text(text);
    }
    fflush(stdout);
    return true;
}

/* Builds the commit once more, which also shows up a fault that comes and goes. */
static bool explain_at(const struct search *search, const struct regression_search *wanted,
                       const char *commit, GError **error)
{
    const char *input = wanted->followed ? wanted->followed->input : NULL;
    g_autoptr(results_t) results = try_commit(search, commit, "once more, for an example", input, error);
    g_autoptr(change_t) shown = NULL;

    if (!results)
        return false;
    if (regression_look_for(wanted, results, &shown, NULL) != REGRESSION_PRESENT) {
        journal_discard(search->journal);
        return fail(error,
                    "%.12s no longer shows the finding: the build or the unwinder varies from run to run, "
                    "so the answer cannot be trusted",
                    commit);
    }
    print_regression(search->looks_for_fix ? "\nAt the bad end: " : "\nThere: ", shown, false);
    putchar('\n');
    return trial_explain(search->trial, input, shown->finding.first_sample, error);
}

static enum search_result search_between_ends(const struct search *search, GError **error)
{
    g_autoptr(results_t) good = try_commit(search, search->good, "the good end", NULL, error);

    if (!good || !check_something_was_judged(good, error))
        return SEARCH_FAILED;

    g_autoptr(results_t) bad = try_commit(search, search->bad, "the bad end", NULL, error);
    g_auto(regression_search_t) wanted = {.good = good,
                                          .bad = bad,
                                          .id = search->request->finding,
                                          .is_recorded_afresh = search->trial->record};

    if (!bad || !regression_choose(&wanted, error))
        return SEARCH_FAILED;
    print_learned(search, &wanted);
    if (!wanted.followed)
        return SEARCH_UNDECIDED;

    g_autoptr(GPtrArray) unbuildable = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) candidates = find_candidates(search, &wanted, unbuildable, error);

    if (!candidates || !print_candidates(search, candidates, error) ||
        !explain_at(search, &wanted, search->looks_for_fix ? search->bad : candidates[0], error))
        return SEARCH_FAILED;
    fflush(stdout);
    if (candidates[1])
        keep_a_failed_build(search, candidates, unbuildable);
    else
        journal_discard(search->journal);
    return candidates[1] ? SEARCH_UNDECIDED : SEARCH_FOUND;
}

enum search_result bisect_search(struct trial *trial, const struct search_request *request, GError **error)
{
    g_autoptr(worktree_t) worktree = worktree_create(request->repository, request->keeps_products, error);
    g_autofree char *good = worktree ? worktree_resolve(worktree, request->good, error) : NULL;
    g_autofree char *bad = good ? worktree_resolve(worktree, request->bad, error) : NULL;
    g_auto(journal_t) journal = {0};
    struct search search = {.request = request,
                            .trial = trial,
                            .worktree = worktree,
                            .good = good,
                            .bad = bad,
                            .journal = &journal};

    if (!bad)
        return SEARCH_FAILED;
    if (strcmp(good, bad) == 0) {
        set_error(error, "--good and --bad are the same commit");
        return SEARCH_FAILED;
    }
    if (request->looks_for_fix && worktree_is_ancestor(worktree, good, bad)) {
        set_error(error, "with --fix, --bad is the older commit, and --good the one that has the fix");
        return SEARCH_FAILED;
    }
    search.looks_for_fix = request->looks_for_fix || worktree_is_ancestor(worktree, bad, good);

    enum search_result result = search_between_ends(&search, error);

    if (json_object_size(journal.verdicts))
        message(
            "the steps so far are saved: add --resume to go on from them, with another --build if need be");
    return result;
}
