#include "harness/results/proposal.h"

#include "harness/results/audits.h"
#include "harness/results/group_text.h"

/* Features stand for a group only if the steps that have them fail at least this often. */
#define DECISIVE_PERCENT 90

/* One string, or a list of them. NULL for none. */
static json_t *words_json(const GPtrArray *words)
{
    json_t *list = list_length(words) > 1 ? json_array() : NULL;

    list_foreach (const char, word, list ? words : NULL)
        json_array_append_new(list, json_text(word));
    return list_length(words) == 1 ? json_text(words->pdata[0]) : list;
}

static void set_words(json_t *entry, const char *key, const GPtrArray *words)
{
    if (list_length(words))
        json_object_set_new(entry, key, words_json(words));
}

static struct expectation expectation_of(json_t *entry)
{
    return (struct expectation){.entry = entry,
                                .names_features =
                                    json_object_get(entry, "features") || json_object_get(entry, "without")};
}

/* The finding's samples that are in the group, or NULL. */
static const GArray *samples_in_group(const struct failure_group *group, const struct run *run,
                                      const struct finding *finding)
{
    list_foreach (const struct change, member, group->findings)
        if (g_str_equal(member->finding.id, finding->id) && member->finding.cause == finding->cause &&
            g_str_equal(member->input, run->input))
            return member->finding.ranges;
    return NULL;
}

/* The steps that an entry matches. */
struct matches {
    GPtrArray *own, *foreign; /* of struct failed_steps: the group's, and those of other groups */
};

static void sort_steps(struct matches *matches, const struct expectation *expectation,
                       const struct finding *finding, const GArray *own)
{
    list_foreach (struct failed_steps, steps, finding->steps)
        if (expectation_matches_steps(expectation, steps))
            g_ptr_array_add(own && ranges_contain(own, steps->shallowest_sample) ? matches->own
                                                                                 : matches->foreign,
                            steps);
}

static bool any_has(const GPtrArray *all_steps, const char *feature)
{
    list_foreach (const struct failed_steps, steps, all_steps)
        if (texts_contain(steps->features, feature))
            return true;
    return false;
}

/* The feature that most of the foreign steps have, and none of the group's. NULL if there is none. */
static const char *best_to_bar(const struct matches *matches)
{
    const struct failed_steps *first = matches->foreign->pdata[0];
    const char *best = NULL;
    guint most = 0;

    list_foreach (const char, feature, first->features) {
        guint count = 0;

        list_foreach (const struct failed_steps, steps, matches->foreign)
            count += texts_contain(steps->features, feature);
        if (count > most && !any_has(matches->own, feature)) {
            best = feature;
            most = count;
        }
    }
    return best;
}

/* Gives the entry a "without" that keeps it off other groups' steps. Returns whether that is enough. */
static bool bar_other_groups(json_t *entry, const struct failure_group *group, const struct results *results)
{
    struct expectation expectation = expectation_of(entry);
    g_autoptr(GPtrArray) own = g_ptr_array_new(), foreign = g_ptr_array_new(), barred = NULL;
    struct matches matches = {own, foreign};

    list_foreach (const struct run, run, results->runs) {
        const GPtrArray *findings = expectation_applies(&expectation, run) ? run->findings : NULL;

        list_foreach (const struct finding, finding, findings)
            if (expectation_matches(&expectation, finding))
                sort_steps(&matches, &expectation, finding, samples_in_group(group, run, finding));
    }
    for (const char *feature; foreign->len && (feature = best_to_bar(&matches));) {
        texts_add(&barred, "%s", feature);
        for (guint i = foreign->len; i-- > 0;)
            if (texts_contain(((const struct failed_steps *)foreign->pdata[i])->features, feature))
                g_ptr_array_remove_index(foreign, i);
    }
    set_words(entry, "without", barred);
    return !foreign->len;
}

/* Brings the object's counts up to date with the frozen runs. Those of other inputs stay. */
static void count_by_input(json_t *counts, const struct expectation *expectation,
                           const struct results *results)
{
    list_foreach (const struct run, run, results->runs) {
        if (!run_is_frozen(run) || !expectation_applies(expectation, run))
            continue;

        g_autofree char *input = g_path_get_basename(run->input);
        uint64_t count = 0;

        list_foreach (const struct finding, finding, run->findings)
            count += expectation_count_samples(expectation, finding);
        if (count)
            json_object_set_new(counts, input, json_integer((json_int_t)count));
        else
            json_object_del(counts, input);
    }
}

/* The target of all the group's runs, if they have one and the same. */
static const char *only_target(const struct failure_group *group, const struct results *results)
{
    g_autoptr(GHashTable) inputs = g_hash_table_new(g_str_hash, g_str_equal);
    const char *target = NULL;

    list_foreach (const struct change, member, group->findings)
        g_hash_table_add(inputs, member->input);
    list_foreach (const struct run, run, results->runs) {
        if (!g_hash_table_contains(inputs, run->input))
            continue;
        if (!run->target || (target && !g_str_equal(target, run->target)))
            return NULL;
        target = run->target;
    }
    return target;
}

static void name_functions(json_t *entry, const struct failure_group *group)
{
    g_autoptr(GPtrArray) modules = NULL, symbols = group_symbols(group);

    list_foreach (const struct change, member, group->findings)
        texts_add_once(&modules, member->finding.module);
    texts_sort(modules);
    set_words(entry, "module", modules);
    set_words(entry, "symbol", symbols);
}

/* A part of the frozen captures may be checked alone, so an entry about several has a count for each. */
static void add_count(json_t *entry, const struct failure_group *group, const struct results *results)
{
    struct expectation expectation = expectation_of(entry);
    g_autoptr(json_t) counts = json_object();

    count_by_input(counts, &expectation, results);

    json_t *first = json_object_iter_value(json_object_iter(counts));
    bool is_single = json_object_size(counts) == 1 && json_object_get(entry, "target") &&
                     (uint64_t)json_integer_value(first) == group->count;

    if (first)
        json_object_set(entry, "count", is_single ? first : counts);
}

/*
 * Where steps with the group's features also pass, a new fault could appear among them. The entry then names
 * the functions too.
 */
static json_t *propose(const struct failure_group *group, const struct results *results)
{
    g_autoptr(GPtrArray) symbols = group_symbols(group);
    bool is_decisive =
        list_length(group->features) && symbols->len > 1 &&
        100 * group->failed_places >= DECISIVE_PERCENT * (group->failed_places + group->passed_places);
    json_t *entry = json_pack("{s:s, s:s, s:s, s:o, s:s*, s:o, s:o, s:o*}", "unwinder", group->unwinder,
                              "min_version", group->unwinder_version, "max_version", group->unwinder_version,
                              "arch", words_json(group->architectures), "target", only_target(group, results),
                              "outcome", words_json(group->outcomes), "cause", words_json(group->causes),
                              "features", words_json(group->features));

    if (!is_decisive)
        name_functions(entry, group);
    if (!bar_other_groups(entry, group, results))
        name_functions(entry, group);
    add_count(entry, group, results);
    json_object_set_new(entry, "reason", json_string(""));
    return entry;
}

static void renew_count(const struct expectation *expectation, const struct results *results)
{
    json_t *count = json_object_get(expectation->entry, "count");

    if (expectation->counts_by_input)
        count_by_input(count, expectation, results);
    else if (expectation->matched_samples && count)
        json_integer_set(count, (json_int_t)expectation->matched_samples);
    if (expectation->counts_by_input && !json_object_size(count))
        json_object_del(expectation->entry, "count");
}

bool proposal_write(const char *path, const GPtrArray *expectations, const struct results *results,
                    GError **error)
{
    json_t *entries = json_array();
    g_autoptr(json_t) file =
        json_pack("{s:i, s:o}", "version", EXPECTATIONS_VERSION, "expectations", entries);

    list_foreach (const struct expectation, expectation, expectations) {
        renew_count(expectation, results);
        if (expectation->matched_samples || !expectation->applied ||
            json_object_size(json_object_get(expectation->entry, "count")))
            json_array_append(entries, expectation->entry);
    }
    list_foreach (const struct failure_group, group, results->groups)
        if (group->fails && !group->is_regression && strcmp(group->unwinder, "builtin") != 0)
            json_array_append_new(entries, propose(group, results));
    list_foreach (const struct audited_file, audited, results->files)
        list_foreach (const struct audit_finding, finding, audited->findings)
            if (finding->fails)
                json_array_append_new(entries, audit_propose(audited, finding));
    return json_write(path, file, error);
}
