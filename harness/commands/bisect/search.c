#include "harness/commands/bisect/search.h"

#include "harness/commands/bisect/regression.h"
#include "harness/commands/bisect/worktree.h"
#include "harness/system/message.h"

#define MAX_LISTED_REGRESSIONS 10

struct search {
    const struct search_request *request;
    struct trial *trial;
    struct worktree *worktree;
    const char *good, *bad; /* hashes */
    bool looks_for_fix;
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

/* The step runs in the user's folder, so that relative paths keep their meaning. Later options win. */
static GStrv step_command(const struct search *search, const char *good_results, const char *bad_results)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_get_current_dir();
    char *const *word = search->request->words;

    g_strv_builder_add_many(builder, "sh", "-c", "cd \"$0\" || exit 255; exec \"$@\"", folder, program,
                            "bisect", NULL);
    for (; *word && strcmp(*word, "--") != 0; word++)
        g_strv_builder_add(builder, *word);
    g_strv_builder_add_many(builder, "--step", "--repo", search->worktree->path, "--baseline", good_results,
                            "--regressed", bad_results, search->looks_for_fix ? "--fix" : NULL, NULL);
    g_strv_builder_addv(builder, (const char **)word);
    return g_strv_builder_end(builder);
}

static char **find_candidates(const struct search *search, const struct regression_search *wanted,
                              GError **error)
{
    g_autofree char *good_results = g_build_filename(search->worktree->scratch, "good.json", NULL);
    g_autofree char *bad_results = g_build_filename(search->worktree->scratch, "bad.json", NULL);
    g_auto(GStrv) step = step_command(search, good_results, bad_results);

    if (!results_write(good_results, wanted->good, error) || !results_write(bad_results, wanted->bad, error))
        return NULL;
    if (search->looks_for_fix)
        return worktree_bisect(search->worktree, search->bad, search->good, step, error);
    return worktree_bisect(search->worktree, search->good, search->bad, step, error);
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
    if (regression_look_for(wanted, results, &shown, NULL) != REGRESSION_PRESENT)
        return fail(error,
                    "%.12s no longer shows the finding: the build or the unwinder varies from run to run, "
                    "so the answer cannot be trusted",
                    commit);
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

    g_auto(GStrv) candidates = find_candidates(search, &wanted, error);

    if (!candidates || !print_candidates(search, candidates, error) ||
        !explain_at(search, &wanted, search->looks_for_fix ? search->bad : candidates[0], error))
        return SEARCH_FAILED;
    return candidates[1] ? SEARCH_UNDECIDED : SEARCH_FOUND;
}

enum search_result bisect_search(struct trial *trial, const struct search_request *request, GError **error)
{
    g_autoptr(worktree_t) worktree = worktree_create(request->repository, request->keeps_products, error);
    g_autofree char *good = worktree ? worktree_resolve(worktree, request->good, error) : NULL;
    g_autofree char *bad = good ? worktree_resolve(worktree, request->bad, error) : NULL;
    struct search search = {
        .request = request, .trial = trial, .worktree = worktree, .good = good, .bad = bad};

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
    return search_between_ends(&search, error);
}
