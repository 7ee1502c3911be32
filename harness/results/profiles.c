#include "harness/results/profiles.h"

static void profile_destroy(gpointer data)
{
    g_clear_pointer(&((struct profile *)data)->members, g_ptr_array_unref);
    g_free(data);
}

static void side_destroy(gpointer data)
{
    struct side *side = data;

    g_hash_table_unref(side->by_features);
    g_clear_pointer(&side->profiles, g_ptr_array_unref);
    g_free(side);
}

struct contrast *contrast_create(void)
{
    struct contrast *contrast = g_new(struct contrast, 1);

    *contrast = (struct contrast){g_ptr_array_new(), g_hash_table_new(g_str_hash, g_str_equal),
                                  g_ptr_array_new_with_free_func(side_destroy)};
    return contrast;
}

void contrast_destroy(struct contrast *contrast)
{
    g_ptr_array_unref(contrast->sides);
    g_hash_table_unref(contrast->numbers);
    g_ptr_array_unref(contrast->names);
    g_free(contrast);
}

static struct side *obtain_side(struct contrast *contrast, const char *arch)
{
    list_foreach (struct side, side, contrast->sides)
        if (g_str_equal(side->arch, arch))
            return side;

    struct side *side = list_add(&contrast->sides, g_new(struct side, 1), side_destroy);

    *side = (struct side){arch, NULL, g_hash_table_new(hash_set, sets_are_equal)};
    return side;
}

static struct profile *obtain_profile(struct side *side, const struct feature_set *features)
{
    struct profile *profile = g_hash_table_lookup(side->by_features, features);

    if (!profile) {
        profile = list_add(&side->profiles, g_new0(struct profile, 1), profile_destroy);
        profile->features = *features;
        g_hash_table_add(side->by_features, profile);
    }
    return profile;
}

void profiles_add_by_name(const struct contrast *contrast, struct feature_set *set, const char *name)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(contrast->numbers, name));

    if (number)
        set_add(set, number - 1);
}

void contrast_add_failed(struct contrast *contrast, const char *arch, const struct failed_steps *steps,
                         void *member)
{
    struct side *side = obtain_side(contrast, arch);
    struct feature_set features = {0};

    list_foreach (char, name, steps->features) {
        if (contrast->names->len < MAX_FEATURES && !g_hash_table_contains(contrast->numbers, name)) {
            g_ptr_array_add(contrast->names, name);
            g_hash_table_insert(contrast->numbers, name, GUINT_TO_POINTER(contrast->names->len));
        }
        profiles_add_by_name(contrast, &features, name);
    }

    struct profile *profile = obtain_profile(side, &features);

    profile->failed += CLAMP(steps->places, 1, UINT32_MAX);
    list_add(&profile->members, member, NULL);
}

void profiles_add_passed(struct contrast *contrast, const struct run *run)
{
    struct side *side = obtain_side(contrast, run->arch);

    list_foreach (const struct pair, pair, run->passed_steps) {
        g_autoptr(GArray) indexes = ranges_parse(pair->name);
        struct feature_set features = {0};

        list_foreach (const char, name, indexes ? run->features : NULL)
            if (ranges_contain(indexes, name_index))
                profiles_add_by_name(contrast, &features, name);
        obtain_profile(side, &features)->passed += pair->count;
    }
}

struct reach profiles_reach_of(const struct side *side, const struct feature_set *features)
{
    struct reach reach = {0};

    list_foreach (const struct profile, profile, side->profiles) {
        if (set_includes(&profile->features, features)) {
            reach.failed += (double)profile->failed;
            reach.passed += (double)profile->passed;
        }
    }
    return reach;
}

struct reach profiles_reach_on(const struct contrast *contrast, uint64_t sides,
                               const struct feature_set *features)
{
    struct reach sum = {0};

    for (; sides; sides &= sides - 1) {
        struct reach reach = profiles_reach_of(contrast->sides->pdata[__builtin_ctzll(sides)], features);

        sum.failed += reach.failed;
        sum.passed += reach.passed;
    }
    return sum;
}

double profiles_count_passed(const struct contrast *contrast, uint64_t sides,
                             const struct feature_set *features)
{
    return profiles_reach_on(contrast, sides, features).passed;
}

struct feature_set profiles_shared_on(const struct contrast *contrast, uint64_t sides,
                                      const struct feature_set *seed)
{
    struct feature_set shared;

    memset(&shared, UINT8_MAX, sizeof shared);
    for (; sides; sides &= sides - 1) {
        const struct side *side = contrast->sides->pdata[__builtin_ctzll(sides)];

        list_foreach (const struct profile, profile, side->profiles)
            if (profile->failed && set_includes(&profile->features, seed))
                set_intersect(&shared, &profile->features);
    }
    return shared;
}

uint64_t profiles_sides_that_fail(const struct contrast *contrast, const struct feature_set *seed)
{
    uint64_t sides = 0;

    for (guint i = 0; i < MIN(contrast->sides->len, WORD_BITS); i++)
        if (profiles_reach_of(contrast->sides->pdata[i], seed).failed)
            sides |= UINT64_C(1) << i;
    return sides;
}
