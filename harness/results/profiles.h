/* The steps that contrast.c sets against each other, counted by architecture and by their features. */
#ifndef UNWINDIFF_HARNESS_RESULTS_PROFILES_H
#define UNWINDIFF_HARNESS_RESULTS_PROFILES_H

#include "harness/results/contrast.h"
#include "harness/results/feature_set.h"

/* All steps of one architecture that have the same features. */
struct profile {
    struct feature_set features;
    uint64_t failed, passed; /* places */
    uint64_t taken;          /* those of `failed`, once a pattern has them */
    struct pattern *pattern;
    GPtrArray *members;
};

struct side {
    const char *arch;
    GPtrArray *profiles;
    GHashTable *by_features; /* a set of the same profiles */
};

struct contrast {
    GPtrArray *names;    /* of the features, by number */
    GHashTable *numbers; /* a name to its number plus one */
    GPtrArray *sides;    /* one for each architecture */
};

/* The places that have some features. */
struct reach {
    double failed, passed;
};

/* A feature that no failed step has can be part of no pattern, and has no number. */
void profiles_add_by_name(const struct contrast *contrast, struct feature_set *set, const char *name);
void profiles_add_passed(struct contrast *contrast, const struct run *run);
struct reach profiles_reach_of(const struct side *side, const struct feature_set *features);
struct reach profiles_reach_on(const struct contrast *contrast, uint64_t sides,
                               const struct feature_set *features);
double profiles_count_passed(const struct contrast *contrast, uint64_t sides,
                             const struct feature_set *features);
/* What all failed steps on these sides have, of those that have the seed. */
struct feature_set profiles_shared_on(const struct contrast *contrast, uint64_t sides,
                                      const struct feature_set *seed);
uint64_t profiles_sides_that_fail(const struct contrast *contrast, const struct feature_set *seed);

#endif
