#include "harness/results/groups.h"

#include "harness/results/contrast.h"
#include "harness/results/features.h"
#include "harness/results/group_text.h"

#define ID_DIGITS 12

/* Some samples of a finding. */
struct member {
    const struct run *run;
    const struct finding *finding;
    const struct failed_steps *steps; /* NULL for a whole finding */
    GArray *ranges;
};

/* The members that may share a group. */
struct pool {
    bool fails, is_regression, is_by_features;
    bool is_of_recovery; /* features describe tables, and so say little of such a bug */
    const char *expected;
    GPtrArray *members;
};

struct grouping {
    struct results *results;
    GPtrArray *pools;
    GHashTable *pools_by_key;
    GHashTable *regressions; /* what names a finding, to its samples that are broken or worse */
};

static void member_destroy(gpointer data)
{
    g_array_unref(((struct member *)data)->ranges);
    g_free(data);
}

static void pool_destroy(gpointer data)
{
    g_ptr_array_unref(((struct pool *)data)->members);
    g_free(data);
}

static char *finding_key(const char *input, const char *unwinder, const struct finding *finding)
{
    return g_strjoin("\n", input, unwinder, finding->id ?: "", cause_name(finding->cause), NULL);
}

static void index_regressions(struct grouping *grouping)
{
    const struct baseline *baseline = grouping->results->baseline;

    list_foreach (const struct change, change, baseline ? baseline->changes[CHANGE_BROKEN] : NULL) {
        char *key = finding_key(change->input, change->unwinder, &change->finding);
        const GArray *samples = change->finding.ranges;

        g_hash_table_insert(
            grouping->regressions, key,
            ranges_unite(g_hash_table_lookup(grouping->regressions, key) ?: samples, samples));
    }
}

/*
 * A crash, a missed root and a wrong step are seldom one bug, and the unwinder's fault is never the same as
 * the CFI's, or as what its build leaves out. Wrong CFI belongs to a function, and so does a finding whose
 * steps are not known.
 */
static void add_member(struct grouping *grouping, struct pool kind, struct member member)
{
    const struct finding *finding = member.finding;
    bool is_own = cause_is_in(finding->cause, UNWINDER_CAUSES);

    kind.is_by_features = member.steps && (is_own || kind.is_regression);
    kind.is_of_recovery = kind.is_by_features && cause_is_in(finding->cause, RECOVERY_CAUSES);

    const char *cause = kind.is_of_recovery ? "recovery" : is_own ? "" : cause_name(finding->cause);
    bool is_left_out = is_own && member.steps && texts_contain(member.steps->features, FEATURE_LEFT_OUT);
    g_autofree char *key = g_strdup_printf(
        "%s\n%s\n%s\n%d%d%d%d%d%d\n%s\n%s\n%s", member.run->unwinder, member.run->unwinder_version,
        member.run->reference, kind.fails, kind.is_regression, kind.is_by_features,
        outcome_is_fatal(finding->outcome), finding->outcome == OUTCOME_EXTRA, is_left_out, cause,
        kind.is_by_features ? "" : finding->symbol, kind.expected ?: "");
    struct pool *pool = g_hash_table_lookup(grouping->pools_by_key, key);

    if (!pool) {
        pool = list_add(&grouping->pools, g_memdup2(&kind, sizeof kind), pool_destroy);
        g_hash_table_insert(grouping->pools_by_key, g_steal_pointer(&key), pool);
    }
    list_add(&pool->members, g_memdup2(&member, sizeof member), member_destroy);
}

/* With `only`, the samples that regressed. Otherwise all. */
static void add_steps(struct grouping *grouping, const struct run *run, const struct finding *finding,
                      const struct failed_steps *steps, const GArray *only)
{
    const GArray *samples = steps ? steps->ranges : finding->ranges;
    const char *expected = only ? NULL : steps && steps->expected ? steps->expected : finding->expected;
    g_autoptr(GArray) ranges = ranges_intersect(samples, only ?: samples);

    if (ranges->len)
        add_member(grouping,
                   (struct pool){.fails = only || (finding->fails && !expected),
                                 .is_regression = only,
                                 .expected = expected},
                   (struct member){run, finding, steps, g_steal_pointer(&ranges)});
}

static void add_finding(struct grouping *grouping, const struct run *run, const struct finding *finding)
{
    g_autofree char *key = finding_key(run->input, run->unwinder, finding);
    const GArray *regressed = g_hash_table_lookup(grouping->regressions, key);
    bool may_be_gdbs_fault = run_is_against_gdb(run) && finding->cause == CAUSE_UNKNOWN;
    /* Beside a baseline, old faults are no news. */
    bool is_news =
        !grouping->results->baseline && cause_is_in(finding->cause, UNWINDER_CAUSES) && !may_be_gdbs_fault;

    if (!regressed && !finding->fails && !is_news)
        return;
    if (!list_length(finding->steps))
        add_steps(grouping, run, finding, NULL, regressed);
    list_foreach (const struct failed_steps, steps, finding->steps)
        add_steps(grouping, run, finding, steps, regressed);
}

static bool has_shallowest_sample(const struct member *member)
{
    return member->steps && member->steps->depth &&
           ranges_contain(member->ranges, member->steps->shallowest_sample);
}

static uint64_t example_sample(const struct member *member)
{
    return has_shallowest_sample(member) ? member->steps->shallowest_sample
                                         : g_array_index(member->ranges, struct range, 0).first;
}

/* The shallowest stack, and then the sample that has fewest before it. */
static bool is_smaller(const struct member *one, const struct member *other)
{
    uint64_t left = has_shallowest_sample(one) ? one->steps->depth : UINT64_MAX;
    uint64_t right = has_shallowest_sample(other) ? other->steps->depth : UINT64_MAX;

    if (left != right)
        return left < right;
    if (example_sample(one) != example_sample(other))
        return example_sample(one) < example_sample(other);
    return strcmp(one->run->input, other->run->input) < 0;
}

static struct group_example *example_of(const struct member *member)
{
    struct group_example *example = part_new(&group_example_schema);
    const char *command = member->finding->command, *last_word = command ? strrchr(command, ' ') : NULL;

    example->input = g_strdup(member->run->input);
    example->arch = g_strdup(member->run->arch);
    example->module = g_strdup(member->finding->module);
    example->symbol = g_strdup(member->finding->symbol);
    example->sample = example_sample(member);
    example->depth = has_shallowest_sample(member) ? member->steps->depth : 0;
    if (last_word)
        example->command =
            g_strdup_printf("%.*s %" PRIu64, (int)(last_word - command), command, example->sample);
    return example;
}

static void list_findings(struct failure_group *group, const GPtrArray *members)
{
    g_autoptr(GHashTable) samples = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);

    list_foreach (const struct member, member, members)
        g_hash_table_insert(
            samples, (gpointer)member->finding,
            ranges_unite(g_hash_table_lookup(samples, member->finding) ?: member->ranges, member->ranges));
    list_foreach (const struct member, member, members) {
        const struct run *run = member->run;
        const GArray *ranges = g_hash_table_lookup(samples, member->finding);

        if (!ranges)
            continue;
        list_add(&group->findings,
                 change_create(run->input, run->arch, run->unwinder, member->finding, ranges), part_release);
        group->count += ranges_count(ranges);
        texts_add_once(&group->architectures, run->arch);
        texts_add_once(&group->outcomes, outcome_name(member->finding->outcome));
        texts_add_once(&group->causes, cause_name(member->finding->cause));
        g_hash_table_remove(samples, member->finding);
    }
    findings_sort(group->findings);
    texts_sort(group->architectures);
    texts_sort(group->outcomes);
    texts_sort(group->causes);
}

static void add_group(struct results *results, const struct pool *pool, const struct pattern *pattern)
{
    struct failure_group *group = parts_add_new(&results->groups, &group_schema);
    const struct member *smallest = pattern->members->pdata[0];

    list_foreach (const struct member, member, pattern->members)
        smallest = is_smaller(member, smallest) ? member : smallest;
    list_foreach (const char, feature, pattern->features)
        texts_add(&group->features, "%s", feature);
    group->unwinder = g_strdup(smallest->run->unwinder);
    group->unwinder_version = g_strdup(smallest->run->unwinder_version);
    group->failed_places = pattern->failed_places;
    group->passed_places = pattern->passed_places;
    group->fails = pool->fails;
    group->is_regression = pool->is_regression;
    group->expected = g_strdup(pool->expected);
    group->example = example_of(smallest);
    list_findings(group, pattern->members);
    group->sentence = group_compose_sentence(group);

    g_autofree char *identity =
        g_strdup_printf("%s\n%s\n%" PRIu64, group->unwinder, group->example->input, group->example->sample);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);

    group->id = g_strndup(hash, ID_DIGITS);
}

static void group_by_features(struct results *results, const struct pool *pool)
{
    const struct run *first = ((const struct member *)pool->members->pdata[0])->run;
    struct contrast *contrast = contrast_create();
    g_autoptr(GPtrArray) runs = g_ptr_array_new();

    list_foreach (struct member, member, pool->members)
        contrast_add_failed(contrast, member->run->arch, member->steps, member);
    list_foreach (struct run, run, results->runs)
        if (g_str_equal(run->unwinder, first->unwinder) &&
            g_str_equal(run->unwinder_version, first->unwinder_version))
            g_ptr_array_add(runs, run);

    g_autoptr(GPtrArray) patterns = contrast_find_patterns(contrast, runs, pool->is_of_recovery);

    list_foreach (const struct pattern, pattern, patterns)
        add_group(results, pool, pattern);
    contrast_destroy(contrast);
}

static gint compare_groups(gconstpointer left_item, gconstpointer right_item)
{
    const struct failure_group *left = *(void *const *)left_item, *right = *(void *const *)right_item;

    if (left->fails != right->fails)
        return right->fails - left->fails;
    if (left->count != right->count)
        return left->count < right->count ? 1 : -1;
    return strcmp(left->sentence, right->sentence);
}

void results_group(struct results *results)
{
    g_autoptr(GHashTable) pools_by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) regressions =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) pools = g_ptr_array_new_with_free_func(pool_destroy);
    struct grouping grouping = {results, pools, pools_by_key, regressions};

    g_clear_pointer(&results->groups, g_ptr_array_unref);
    index_regressions(&grouping);
    list_foreach (const struct run, run, results->runs)
        list_foreach (const struct finding, finding, run->findings)
            add_finding(&grouping, run, finding);
    list_foreach (const struct pool, pool, pools) {
        if (pool->is_by_features)
            group_by_features(results, pool);
        else
            add_group(results, pool, &(struct pattern){.members = pool->members});
    }
    if (results->groups)
        g_ptr_array_sort(results->groups, compare_groups);
}
