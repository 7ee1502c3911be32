/* Known failures, as docs/expectations.md describes them. */
#ifndef UNWINDIFF_HARNESS_RESULTS_EXPECTATIONS_H
#define UNWINDIFF_HARNESS_RESULTS_EXPECTATIONS_H

#include "harness/results/results.h"

#define EXPECTATIONS_VERSION 1

struct expectation {
    json_t *entry; /* as in its file. Only expectations.c and proposal.c look into it. */
    const char *reason;
    uint64_t count; /* 0 if it has none, or one for each input */
    bool counts_by_input;
    bool names_features; /* by "features" or "without", so that it may match a part of a finding */
    bool names_input;    /* by "target" or "input" */
    char *origin;        /* "FILE: entry 3", for messages */
    /* What the last policy_apply() saw. */
    bool applied;
    uint64_t matched_samples;
};

/* An array of struct expectation. `paths` ends with NULL, or is NULL. */
GPtrArray *expectations_read(char *const *paths, GError **error);

bool expectation_names_unwinder(const struct expectation *expectation, const struct run *run);
/* The entry's own spelling, if it would name this unwinder but for upper and lower case; or NULL. */
const char *expectation_misspelling(const struct expectation *expectation, const char *unwinder);
/* The one symbol that it can match, or NULL if it may match several. */
const char *expectation_only_symbol(const struct expectation *expectation);
bool expectation_covers_version(const struct expectation *expectation, const struct run *run);
/* The unwinder, its version and the architecture. */
bool expectation_covers_unwinder(const struct expectation *expectation, const struct run *run);
/* Those, and all else that the entry says of a run. */
bool expectation_applies(const struct expectation *expectation, const struct run *run);
/* For a finding of a run that the entry applies to. */
bool expectation_matches(const struct expectation *expectation, const struct finding *finding);
/* For steps of a finding that it matches. */
bool expectation_matches_steps(const struct expectation *expectation, const struct failed_steps *steps);
/* How many of the finding's samples it matches, by those two. */
uint64_t expectation_count_samples(const struct expectation *expectation, const struct finding *finding);
/* With `counts_by_input`. An input that the entry does not list has 0. */
uint64_t expectation_count_on_input(const struct expectation *expectation, const struct run *run);
bool expectation_allows_unsupported(const struct expectation *expectation);

#endif
