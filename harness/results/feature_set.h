/* A set of features, by numbers that its user gives them. */
#ifndef UNWINDIFF_HARNESS_RESULTS_FEATURE_SET_H
#define UNWINDIFF_HARNESS_RESULTS_FEATURE_SET_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Far more than the failed steps of one unwinder have. Any further ones are ignored. */
#define MAX_FEATURES 512
#define WORD_BITS 64

struct feature_set {
    uint64_t words[MAX_FEATURES / WORD_BITS];
};

static inline void set_add(struct feature_set *set, unsigned number)
{
    set->words[number / WORD_BITS] |= UINT64_C(1) << number % WORD_BITS;
}

static inline bool set_has(const struct feature_set *set, unsigned number)
{
    return set->words[number / WORD_BITS] >> number % WORD_BITS & 1;
}

static inline bool set_includes(const struct feature_set *set, const struct feature_set *subset)
{
    for (size_t i = 0; i < G_N_ELEMENTS(set->words); i++)
        if (subset->words[i] & ~set->words[i])
            return false;
    return true;
}

static inline void set_intersect(struct feature_set *set, const struct feature_set *other)
{
    for (size_t i = 0; i < G_N_ELEMENTS(set->words); i++)
        set->words[i] &= other->words[i];
}

static inline guint hash_set(gconstpointer key)
{
    const struct feature_set *set = key;
    uint64_t hash = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(set->words); i++)
        hash = hash * 31 + set->words[i] % G_MAXINT32;
    return g_int64_hash(&hash);
}

static inline gboolean sets_are_equal(gconstpointer one, gconstpointer other)
{
    return memcmp(one, other, sizeof(struct feature_set)) == 0;
}

#endif
