#include "harness/results/policy.h"

#include "harness/results/cfi_policy.h"

struct ruling {
    const struct policy *policy;
    json_t *results;
    struct expectation **expectations;
    size_t expectation_count;
    GHashTable *announced; /* the warnings that are given once, however many runs they are about */
};

static G_GNUC_PRINTF(3, 4) void remark(const struct ruling *ruling, bool fails, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    results_append(ruling->results, fails ? "problems" : "warnings", json_text(text));
}

static unsigned chosen_causes(const struct policy *policy)
{
    return policy->fail_on | (policy->strict_cfi ? CFI_CAUSES : 0);
}

static bool would_fail(const struct ruling *ruling, const json_t *run, const json_t *finding)
{
    const struct policy *policy = ruling->policy;
    /* Whoever asks about some code's CFI, and names no unwinder, is not asking about the libraries. */
    bool is_about_cfi = policy->strict_cfi && cfi_policy_has_chosen_code(ruling->results) &&
                        json_is_false(json_object_get(run, "requested"));
    bool is_true = strcmp(json_member_text(run, "reference"), "execution") == 0;

    if (outcome_is_fatal(finding_outcome(finding)))
        return true;
    return cause_is_in(finding_cause(finding),
                       chosen_causes(policy) | (is_true && !is_about_cfi ? UNWINDER_CAUSES : 0));
}

/* Results of version 1 may not say, but there a path or a name of the user's own shows in the spec. */
static bool is_system_library(const json_t *run)
{
    const json_t *said = json_object_get(run, "system_library");

    return said ? json_is_true(said) : !strpbrk(json_member_text(run, "unwinder_spec") ?: "", "=/");
}

/* An upgrade of the system must not fail a user's CI. A new version of the user's own unwinder must. */
static bool is_new_version(const struct ruling *ruling, const json_t *run)
{
    bool has_entries = false;

    if (!is_system_library(run) || !run_judged_count(run))
        return false;
    for (size_t i = 0; i < ruling->expectation_count; i++) {
        const struct expectation *expectation = ruling->expectations[i];

        if (!expectation_names_unwinder(expectation, run) || expectation_allows_unsupported(expectation))
            continue;
        if (expectation_covers_version(expectation, run))
            return false;
        has_entries = true;
    }
    return has_entries;
}

/* Marks the run's findings that the entry matches. Returns whether it allows a run that judged nothing. */
static bool apply_expectation(const struct ruling *ruling, struct expectation *expectation, json_t *run,
                              const json_t *by_symbol)
{
    const char *symbol = expectation_only_symbol(expectation);
    json_int_t unsupported =
        expectation_allows_unsupported(expectation) ? run_outcome_count(run, OUTCOME_UNSUPPORTED) : 0;
    json_int_t matched = unsupported;
    size_t index;
    json_t *finding;

    json_array_foreach (symbol ? json_object_get(by_symbol, symbol) : json_object_get(run, "findings"), index,
                        finding) {
        if (!expectation_matches(expectation, finding))
            continue;
        matched += member_count(finding, "count");
        json_object_set(finding, "expected", json_object_get(expectation->entry, "reason"));
    }
    expectation->applied = true;
    expectation->matched_samples += matched;
    if (!matched &&
        (json_object_get(expectation->entry, "target") || json_object_get(expectation->entry, "input")))
        remark(ruling, run_is_frozen(run), "%s: unexpected pass: %s has no such finding on %s",
               expectation->origin, json_member_text(run, "unwinder"), json_member_text(run, "input"));
    return unsupported;
}

static bool check_something_was_judged(const struct ruling *ruling, const json_t *run)
{
    const char *reason = json_member_text(run, "unsupported");
    /* Nobody asked for a library on an architecture that it lacks. */
    bool fails = !reason || !json_is_false(json_object_get(run, "requested"));

    /* Where GDB loses every stack, the unwinders' stacks are still measured for completeness. */
    fails &=
        strcmp(json_member_text(run, "reference"), "gdb") != 0 || !run_outcome_count(run, OUTCOME_UNJUDGED);
    if (run_judged_count(run) || json_object_get(run, "advisory"))
        return true;
    remark(ruling, fails, "%s judged no %s sample of %s%s%s", json_member_text(run, "unwinder"),
           json_member_text(run, "arch"), json_member_text(run, "input"), reason ? ": " : "", reason ?: "");
    return !fails;
}

static void announce_new_version(const struct ruling *ruling, json_t *run)
{
    char *text = g_strdup_printf(
        "no expectation covers the system's %s %s, so its findings are reported and do not fail",
        json_member_text(run, "unwinder"), json_member_text(run, "unwinder_version"));

    json_object_set_new(run, "advisory", json_string("no expectation covers this version"));
    if (g_hash_table_add(ruling->announced, text))
        remark(ruling, false, "%s", text);
}

static bool rule_on_run(const struct ruling *ruling, json_t *run)
{
    json_t *findings = json_object_get(run, "findings"), *finding;
    g_autoptr(json_t) by_symbol = json_object();
    bool may_be_unsupported = false, passed = true;
    size_t index;

    json_array_foreach (findings, index, finding) {
        json_object_del(finding, "expected");
        results_append(by_symbol, json_member_text(finding, "symbol") ?: "", json_incref(finding));
    }
    for (size_t i = 0; i < ruling->expectation_count; i++)
        if (expectation_applies(ruling->expectations[i], run))
            may_be_unsupported |= apply_expectation(ruling, ruling->expectations[i], run, by_symbol);

    bool is_new = ruling->policy->allow_new_versions && is_new_version(ruling, run);

    json_array_foreach (findings, index, finding) {
        bool fails = would_fail(ruling, run, finding) && !json_object_get(finding, "expected") && !is_new &&
                     !json_object_get(ruling->results, "baseline");

        json_object_set_new(finding, "fails", json_boolean(fails));
        passed &= !fails;
    }
    if (!may_be_unsupported)
        passed &= check_something_was_judged(ruling, run);
    if (is_new)
        announce_new_version(ruling, run);
    json_object_set_new(run, "passed", json_boolean(passed));
    return passed;
}

static void check_entry_was_needed(const struct ruling *ruling, const struct expectation *expectation)
{
    json_int_t count = member_count(expectation->entry, "count");
    bool is_covered = false, all_are_frozen = true;
    size_t index;
    json_t *run;

    json_array_foreach (json_object_get(ruling->results, "runs"), index, run) {
        is_covered |= expectation_covers_unwinder(expectation, run);
        all_are_frozen &= run_is_frozen(run);
    }

    bool names_input =
        json_object_get(expectation->entry, "target") || json_object_get(expectation->entry, "input");

    if (!expectation->applied && is_covered && ruling->policy->whole_corpus)
        remark(ruling, true, "%s matches no capture of the corpus", expectation->origin);
    else if (expectation->applied && !expectation->matched_samples && !names_input)
        remark(ruling, all_are_frozen, "%s matches nothing", expectation->origin);
    else if (expectation->matched_samples && count && count != expectation->matched_samples && all_are_frozen)
        remark(ruling, true, "%s expects %lld samples, but matches %lld", expectation->origin,
               (long long)count, (long long)expectation->matched_samples);
}

static void warn_of_misspelled_unwinders(const struct ruling *ruling)
{
    size_t index;
    json_t *run;

    json_array_foreach (json_object_get(ruling->results, "runs"), index, run) {
        const char *name = json_member_text(run, "unwinder");

        if (!g_hash_table_add(ruling->announced, g_strdup(name)))
            continue;
        for (size_t i = 0; i < ruling->expectation_count; i++) {
            const char *spelling = expectation_misspelling(ruling->expectations[i], name);

            if (spelling) {
                remark(ruling, false,
                       "%s is for '%s', so it does not apply to '%s': names are case-sensitive",
                       ruling->expectations[i]->origin, spelling, name);
                break;
            }
        }
    }
}

static void check_completeness(const struct ruling *ruling)
{
    size_t index;
    json_t *entry;

    json_array_foreach (json_object_get(ruling->results, "completeness"), index, entry) {
        double complete = json_number_value(json_object_get(entry, "complete"));

        if (complete < ruling->policy->min_complete)
            remark(ruling, true,
                   "%s brings %.2f%% of %s to a root, which is under the %g%% of --min-complete",
                   json_member_text(entry, "unwinder"), complete, json_member_text(entry, "input"),
                   ruling->policy->min_complete);
    }
}

bool policy_apply(const struct policy *policy, json_t *results)
{
    g_autoptr(GHashTable) announced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct ruling ruling = {.policy = policy, .results = results, .announced = announced};
    size_t index;
    json_t *run;

    if (policy->expectations) {
        ruling.expectations = (struct expectation **)policy->expectations->pdata;
        ruling.expectation_count = policy->expectations->len;
    }
    for (size_t i = 0; i < ruling.expectation_count; i++) {
        ruling.expectations[i]->applied = false;
        ruling.expectations[i]->matched_samples = 0;
    }
    json_object_set_new(results, "problems", json_array());
    json_object_set_new(results, "warnings", json_array());

    bool passed = true;

    json_array_foreach (json_object_get(results, "runs"), index, run)
        passed &= rule_on_run(&ruling, run);
    passed &= cfi_policy_apply(results, chosen_causes(policy));
    warn_of_misspelled_unwinders(&ruling);
    for (size_t i = 0; i < ruling.expectation_count; i++)
        check_entry_was_needed(&ruling, ruling.expectations[i]);
    check_completeness(&ruling);
    passed &= !json_array_size(json_object_get(results, "problems")) &&
              !json_array_size(json_object_get(json_object_get(results, "baseline"), "broken"));
    json_object_set_new(results, "passed", json_boolean(passed));
    return passed;
}
