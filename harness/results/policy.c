#include "harness/results/policy.h"

#include "harness/results/audits.h"
#include "harness/results/cfi_policy.h"
#include "harness/results/groups.h"

struct policy_run {
    const struct policy *policy;
    struct results *results;
    struct expectation **expectations;
    size_t expectation_count;
    GHashTable *announced; /* the warnings that are given once, however many runs they are about */
};

static G_GNUC_PRINTF(3, 4) void remark(const struct policy_run *applying, bool fails, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    texts_add(fails ? &applying->results->problems : &applying->results->warnings, "%s", text);
}

static unsigned chosen_causes(const struct policy *policy)
{
    return policy->fail_on | (policy->strict_cfi ? CFI_CAUSES : 0);
}

static bool would_fail(const struct policy_run *applying, const struct run *run,
                       const struct finding *finding)
{
    const struct policy *policy = applying->policy;
    /* Whoever asks about some code's CFI, and names no unwinder, is not asking about the libraries. */
    bool is_about_cfi = policy->strict_cfi && cfi_policy_has_chosen_code(applying->results) &&
                        is_given_as_false(run->requested);
    bool is_true = !run_is_against_gdb(run);

    if (outcome_is_fatal(finding->outcome))
        return true;
    return cause_is_in(finding->cause,
                       chosen_causes(policy) | (is_true && !is_about_cfi ? UNWINDER_CAUSES : 0));
}

/* Results of version 1 may not say, but there a path or a name of the user's own shows in the spec. */
static bool is_system_library(const struct run *run)
{
    return run->system_library.is_given ? run->system_library.value
                                        : !strpbrk(run->unwinder_spec ?: "", "=/");
}

/* An upgrade of the system must not fail a user's CI. A new version of the user's own unwinder must. */
static bool is_new_version(const struct policy_run *applying, const struct run *run)
{
    bool has_entries = false;

    if (!is_system_library(run) || !run_judged_count(run))
        return false;
    for (size_t i = 0; i < applying->expectation_count; i++) {
        const struct expectation *expectation = applying->expectations[i];

        if (!expectation_names_unwinder(expectation, run) || expectation_allows_unsupported(expectation))
            continue;
        if (expectation_covers_version(expectation, run))
            return false;
        has_entries = true;
    }
    return has_entries;
}

/* A function may have two faults, so its finding is expected only once all its steps are. */
static void mark_expected(const struct expectation *expectation, struct finding *finding)
{
    bool is_whole = true;

    list_foreach (struct failed_steps, steps, expectation->names_features ? finding->steps : NULL) {
        if (expectation_matches_steps(expectation, steps)) {
            g_free(steps->expected);
            steps->expected = g_strdup(expectation->reason);
        }
        is_whole &= steps->expected != NULL;
    }
    if (is_whole) {
        g_free(finding->expected);
        finding->expected = g_strdup(expectation->reason);
    }
}

/* Marks the run's findings that the entry matches. Returns whether it allows a run that judged nothing. */
static bool apply_expectation(const struct policy_run *applying, struct expectation *expectation,
                              struct run *run, GHashTable *by_symbol)
{
    const char *symbol = expectation_only_symbol(expectation);
    uint64_t unsupported =
        expectation_allows_unsupported(expectation) ? run->outcomes[OUTCOME_UNSUPPORTED] : 0;
    uint64_t matched = unsupported;
    const GPtrArray *candidates = symbol ? g_hash_table_lookup(by_symbol, symbol) : run->findings;

    list_foreach (struct finding, finding, candidates) {
        uint64_t count = expectation_count_samples(expectation, finding);

        if (count)
            mark_expected(expectation, finding);
        matched += count;
    }
    expectation->applied = true;
    expectation->matched_samples += matched;
    if (expectation->counts_by_input && run_is_frozen(run)) {
        uint64_t count = expectation_count_on_input(expectation, run);

        if (count != matched)
            remark(applying, true, "%s expects %" PRIu64 " samples of %s, but matches %" PRIu64,
                   expectation->origin, count, run->input, matched);
    } else if (!matched && expectation->names_input) {
        remark(applying, run_is_frozen(run), "%s: unexpected pass: %s has no such finding on %s",
               expectation->origin, run->unwinder, run->input);
    }
    return unsupported;
}

static bool check_something_was_judged(const struct policy_run *applying, const struct run *run)
{
    const char *reason = run->unsupported;
    /* Nobody asked for a library on an architecture that it lacks. */
    bool fails = !reason || !is_given_as_false(run->requested);

    /* Where GDB loses every stack, the unwinders' stacks are still measured for completeness. */
    fails &= !run_is_against_gdb(run) || !run->outcomes[OUTCOME_UNJUDGED];
    if (run_judged_count(run) || run->advisory)
        return true;
    remark(applying, fails, "%s judged no %s sample of %s%s%s", run->unwinder, run->arch, run->input,
           reason ? ": " : "", reason ?: "");
    return !fails;
}

static void announce_new_version(const struct policy_run *applying, struct run *run)
{
    char *text = g_strdup_printf(
        "no expectation covers the system's %s %s, so its findings are reported and do not fail",
        run->unwinder, run->unwinder_version);

    g_free(run->advisory);
    run->advisory = g_strdup("no expectation covers this version");
    if (g_hash_table_add(applying->announced, text))
        remark(applying, false, "%s", text);
}

static bool apply_to_run(const struct policy_run *applying, struct run *run)
{
    g_autoptr(GHashTable) by_symbol =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    bool may_be_unsupported = false, passed = true;

    list_foreach (struct finding, finding, run->findings) {
        g_clear_pointer(&finding->expected, g_free);
        list_foreach (struct failed_steps, steps, finding->steps)
            g_clear_pointer(&steps->expected, g_free);
        if (!g_hash_table_contains(by_symbol, finding->symbol))
            g_hash_table_insert(by_symbol, finding->symbol, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_symbol, finding->symbol), finding);
    }
    for (size_t i = 0; i < applying->expectation_count; i++)
        if (expectation_applies(applying->expectations[i], run))
            may_be_unsupported |= apply_expectation(applying, applying->expectations[i], run, by_symbol);

    bool is_new = applying->policy->allow_new_versions && is_new_version(applying, run);

    list_foreach (struct finding, finding, run->findings) {
        finding->fails = would_fail(applying, run, finding) && !finding->expected && !is_new &&
                         !applying->results->baseline;
        passed &= !finding->fails;
    }
    if (!may_be_unsupported)
        passed &= check_something_was_judged(applying, run);
    if (is_new)
        announce_new_version(applying, run);
    run->passed = optional_of(passed);
    return passed;
}

static void check_entry_was_needed(const struct policy_run *applying, const struct expectation *expectation)
{
    uint64_t count = expectation->count;
    bool is_covered = false, all_are_frozen = !applying->results->files;

    list_foreach (struct run, run, applying->results->runs) {
        is_covered |= expectation_covers_unwinder(expectation, run);
        all_are_frozen &= run_is_frozen(run);
    }
    if (!expectation->applied && is_covered && applying->policy->whole_corpus)
        remark(applying, true, "%s matches no capture of the corpus", expectation->origin);
    else if (expectation->applied && !expectation->matched_samples && !expectation->names_input &&
             !(expectation->counts_by_input && all_are_frozen))
        remark(applying, all_are_frozen, "%s matches nothing", expectation->origin);
    else if (expectation->matched_samples && count && count != expectation->matched_samples && all_are_frozen)
        remark(applying, true, "%s expects %" PRIu64 " samples, but matches %" PRIu64, expectation->origin,
               count, expectation->matched_samples);
}

static void warn_of_misspelled_unwinders(const struct policy_run *applying)
{
    list_foreach (struct run, run, applying->results->runs) {
        const char *name = run->unwinder;

        if (!g_hash_table_add(applying->announced, g_strdup(name)))
            continue;
        for (size_t i = 0; i < applying->expectation_count; i++) {
            const char *spelling = expectation_misspelling(applying->expectations[i], name);

            if (spelling) {
                remark(applying, false,
                       "%s is for '%s', so it does not apply to '%s': names are case-sensitive",
                       applying->expectations[i]->origin, spelling, name);
                break;
            }
        }
    }
}

static void check_completeness(const struct policy_run *applying)
{
    list_foreach (const struct completeness, entry, applying->results->completeness) {
        if (entry->complete < applying->policy->min_complete)
            remark(applying, true,
                   "%s brings %.2f%% of %s to a root, which is under the %g%% of --min-complete",
                   entry->unwinder, entry->complete, entry->input, applying->policy->min_complete);
    }
}

bool policy_apply(const struct policy *policy, struct results *results)
{
    g_autoptr(GHashTable) announced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct policy_run applying = {.policy = policy, .results = results, .announced = announced};

    if (policy->expectations) {
        applying.expectations = (struct expectation **)policy->expectations->pdata;
        applying.expectation_count = policy->expectations->len;
    }
    for (size_t i = 0; i < applying.expectation_count; i++) {
        applying.expectations[i]->applied = false;
        applying.expectations[i]->matched_samples = 0;
    }
    g_clear_pointer(&results->problems, g_ptr_array_unref);
    g_clear_pointer(&results->warnings, g_ptr_array_unref);

    bool passed = true;

    list_foreach (struct run, run, results->runs)
        passed &= apply_to_run(&applying, run);
    passed &= cfi_policy_apply(results, chosen_causes(policy));
    passed &= audits_apply_policy(results, policy->expectations, chosen_causes(policy));
    warn_of_misspelled_unwinders(&applying);
    for (size_t i = 0; i < applying.expectation_count; i++)
        check_entry_was_needed(&applying, applying.expectations[i]);
    check_completeness(&applying);
    passed &= !list_length(results->problems) &&
              !(results->baseline && list_length(results->baseline->changes[CHANGE_BROKEN]));
    results->passed = optional_of(passed);
    results_group(results);
    return passed;
}
