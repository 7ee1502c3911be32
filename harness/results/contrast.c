#include "harness/results/contrast.h"

#include "harness/results/features.h"
#include "harness/results/profiles.h"

#define MAX_NAMED 3
/* Some feature or other always rules out a place or two by chance. */
#define LEAST_RULED_OUT 3
/* Two architectures differ if one figure is this many times the other. */
#define SIDE_RATIO 10

static void pattern_destroy(gpointer data)
{
    struct pattern *pattern = data;

    g_clear_pointer(&pattern->features, g_ptr_array_unref);
    g_clear_pointer(&pattern->members, g_ptr_array_unref);
    g_free(pattern);
}

/* The failed steps that have the seed, on the architectures where it stands for a bug. */
struct candidate {
    struct feature_set seed;
    uint64_t sides; /* a set of indexes */
    unsigned rank;
    double score;
};

/* Where such steps fail far less often than on another architecture, those failures have another cause. */
static void weigh(const struct contrast *contrast, struct candidate *candidate)
{
    uint64_t sides = profiles_sides_that_fail(contrast, &candidate->seed);

    while (candidate->sides != sides) {
        struct feature_set shared = profiles_shared_on(contrast, sides, &candidate->seed);
        double best = 0, worst = 1;
        unsigned worst_side = 0;

        candidate->sides = sides;
        candidate->score = 0;
        for (uint64_t left = sides; left; left &= left - 1) {
            struct reach reach = profiles_reach_of(contrast->sides->pdata[__builtin_ctzll(left)], &shared);
            double share = reach.failed / (reach.failed + reach.passed);

            candidate->score += reach.failed * share;
            best = MAX(best, share);
            worst_side = share <= worst ? (unsigned)__builtin_ctzll(left) : worst_side;
            worst = MIN(worst, share);
        }
        if (worst < best / SIDE_RATIO)
            sides &= ~(UINT64_C(1) << worst_side);
    }
}

/* The passed places that have all that the seed's failed steps share. */
static double count_lookalikes(const struct contrast *contrast, uint64_t sides,
                               const struct feature_set *seed)
{
    struct feature_set shared = profiles_shared_on(contrast, sides, seed);

    return profiles_count_passed(contrast, sides, &shared);
}

/*
 * Two bugs on two architectures may have a feature in common. That shows if many steps with it pass, but
 * hardly any once each architecture is taken by itself. The one that is set aside gets its own pattern later.
 */
static void set_aside_other_bug(const struct contrast *contrast, struct candidate *candidate)
{
    double passed = count_lookalikes(contrast, candidate->sides, &candidate->seed);

    for (uint64_t left = candidate->sides; left && passed > candidate->score / SIDE_RATIO; left &= left - 1) {
        uint64_t one = left & -left, rest = candidate->sides & ~one;

        if (rest && count_lookalikes(contrast, one, &candidate->seed) +
                            count_lookalikes(contrast, rest, &candidate->seed) <
                        passed / SIDE_RATIO) {
            candidate->sides = rest;
            return;
        }
    }
}

static struct candidate best_candidate(const struct contrast *contrast)
{
    struct candidate best = {.rank = UINT_MAX};

    weigh(contrast, &best);
    list_foreach (const char, name, contrast->names) {
        struct candidate candidate = {.rank = feature_rank(name)};

        set_add(&candidate.seed, name_index);
        weigh(contrast, &candidate);
        if (candidate.score > best.score || (candidate.score == best.score && candidate.rank < best.rank))
            best = candidate;
    }
    set_aside_other_bug(contrast, &best);
    return best;
}

/* Takes the few shared features that rule out most passed steps, while each is worth its clause. */
static struct feature_set name_pattern(const struct contrast *contrast, uint64_t sides,
                                       const struct feature_set *shared, struct pattern *pattern)
{
    struct feature_set named = {0};
    double passed = profiles_count_passed(contrast, sides, &named), failed = (double)pattern->failed_places;

    while (list_length(pattern->features) < MAX_NAMED) {
        const char *best = NULL;
        double fewest = passed;

        list_foreach (const char, name, contrast->names) {
            struct feature_set with = named;

            set_add(&with, name_index);

            double left =
                set_has(shared, name_index) ? profiles_count_passed(contrast, sides, &with) : passed;

            if (left < fewest || (best && left == fewest && feature_rank(name) < feature_rank(best))) {
                best = name;
                fewest = left;
            }
        }
        if (!best || failed + fewest > 0.9 * (failed + passed) ||
            (pattern->features && passed - fewest < LEAST_RULED_OUT))
            break;
        profiles_add_by_name(contrast, &named, best);
        texts_add(&pattern->features, "%s", best);
        passed = fewest;
    }
    pattern->passed_places = (uint64_t)passed;
    return named;
}

/*
 * Names the feature, if there is one, that tells why such steps pass on the other architectures. A single
 * architecture has many features of its own, and so any of them would be a guess.
 */
static void name_difference(const struct contrast *contrast, const struct feature_set *shared,
                            const struct feature_set *named, struct pattern *pattern)
{
    uint64_t others = ~pattern->sides & UINT64_MAX >> (WORD_BITS - MIN(contrast->sides->len, WORD_BITS));
    const char *best = NULL;

    if (__builtin_popcountll(pattern->sides) < 2 || list_length(pattern->features) >= MAX_NAMED ||
        profiles_count_passed(contrast, others, named) <
            MAX(LEAST_RULED_OUT, pattern->failed_places / SIDE_RATIO))
        return;

    double allowed = profiles_count_passed(contrast, others, named) / (SIDE_RATIO * SIDE_RATIO);

    list_foreach (const char, name, contrast->names) {
        struct feature_set with = *named;

        set_add(&with, name_index);
        if (set_has(shared, name_index) && profiles_count_passed(contrast, others, &with) <= allowed &&
            (!best || feature_rank(name) < feature_rank(best)))
            best = name;
    }
    if (best)
        texts_add(&pattern->features, "%s", best);
}

static double share_that_fails(const struct pattern *pattern)
{
    return (double)pattern->failed_places / ((double)pattern->failed_places + (double)pattern->passed_places);
}

/* A step that fits two patterns belongs to the one that makes its failure much more certain. */
static void take_from_others(const struct side *side, const struct feature_set *named,
                             struct pattern *pattern)
{
    list_foreach (struct profile, profile, side->profiles) {
        struct pattern *other = profile->pattern;

        if (other && other->failed_places > profile->taken && set_includes(&profile->features, named) &&
            share_that_fails(pattern) > 2 * share_that_fails(other)) {
            other->failed_places -= profile->taken;
            pattern->failed_places += profile->taken;
            profile->pattern = pattern;
        }
    }
}

static struct pattern *take_pattern(struct contrast *contrast, const struct candidate *candidate)
{
    struct pattern *pattern = g_new0(struct pattern, 1);
    struct feature_set shared = profiles_shared_on(contrast, candidate->sides, &candidate->seed);

    pattern->sides = candidate->sides;
    for (uint64_t left = candidate->sides; left; left &= left - 1) {
        const struct side *side = contrast->sides->pdata[__builtin_ctzll(left)];

        list_foreach (struct profile, profile, side->profiles) {
            if (!profile->failed || !set_includes(&profile->features, &candidate->seed))
                continue;
            pattern->failed_places += profile->taken = profile->failed;
            profile->failed = 0;
            profile->pattern = pattern;
        }
    }

    struct feature_set named = name_pattern(contrast, candidate->sides, &shared, pattern);

    name_difference(contrast, &shared, &named, pattern);
    for (uint64_t left = pattern->features ? candidate->sides : 0; left; left &= left - 1)
        take_from_others(contrast->sides->pdata[__builtin_ctzll(left)], &named, pattern);
    return pattern;
}

static bool are_variants(const struct pattern *one, const struct pattern *other)
{
    return one->sides & other->sides && one->features && other->features &&
           g_str_equal(one->features->pdata[0], other->features->pdata[0]);
}

/* Leaves `into` with the features that both name, and destroys the other. */
static void join(const struct contrast *contrast, struct pattern *into, struct pattern *other)
{
    struct feature_set named = {0};

    for (guint i = into->features->len; i-- > 0;) {
        if (texts_contain(other->features, into->features->pdata[i]))
            profiles_add_by_name(contrast, &named, into->features->pdata[i]);
        else
            g_ptr_array_remove_index(into->features, i);
    }
    into->sides |= other->sides;
    into->failed_places += other->failed_places;
    into->passed_places = (uint64_t)profiles_count_passed(contrast, into->sides, &named);
    list_foreach (const struct side, side, contrast->sides)
        list_foreach (struct profile, profile, side->profiles)
            profile->pattern = profile->pattern == other ? into : profile->pattern;
    pattern_destroy(other);
}

/* Where a bug shows at only some steps with its feature, it is found in pieces that all lead with that one.
 */
static void add_pattern(const struct contrast *contrast, GPtrArray *patterns, struct pattern *pattern)
{
    list_foreach (struct pattern, earlier, patterns) {
        if (are_variants(earlier, pattern)) {
            join(contrast, earlier, pattern);
            return;
        }
    }
    g_ptr_array_add(patterns, pattern);
}

GPtrArray *contrast_find_patterns(struct contrast *contrast, const GPtrArray *runs, bool is_one_bug)
{
    GPtrArray *patterns = g_ptr_array_new_with_free_func(pattern_destroy);

    list_foreach (const struct run, run, runs)
        profiles_add_passed(contrast, run);
    for (struct candidate best; (best = best_candidate(contrast)).sides;) {
        /* The score is the failed places times their share. */
        if (is_one_bug && 2 * best.score < profiles_reach_on(contrast, best.sides, &best.seed).failed) {
            best.seed = (struct feature_set){0};
            best.sides = profiles_sides_that_fail(contrast, &best.seed);
        }
        add_pattern(contrast, patterns, take_pattern(contrast, &best));
    }
    list_foreach (const struct side, side, contrast->sides)
        list_foreach (const struct profile, profile, side->profiles)
            list_foreach (void, member, profile->pattern ? profile->members : NULL)
                list_add(&profile->pattern->members, member, NULL);
    return patterns;
}
