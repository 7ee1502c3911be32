/* The results document of docs/results.md. */
#ifndef UNWINDIFF_HARNESS_RESULTS_RESULTS_H
#define UNWINDIFF_HARNESS_RESULTS_RESULTS_H

#include "harness/results/verdict.h"
#include "harness/system/text.h"

#define RESULTS_VERSION 1

json_t *results_create(void);
/*
 * Fails unless every run and finding has the fields that each view relies on, so that no caller need check.
 */
json_t *results_read(const char *path, GError **error);
/* Takes the value, and makes the list if it is not there. */
void results_append(json_t *results, const char *list, json_t *value);

/* The named member's integer, or 0. */
json_int_t member_count(const json_t *object, const char *key);
json_int_t run_outcome_count(const json_t *run, enum outcome outcome);
/* Samples that are correct, or failures. */
json_int_t run_judged_count(const json_t *run);
enum outcome finding_outcome(const json_t *finding);
enum cause finding_cause(const json_t *finding);
/* Whether its capture is one of the corpus, which never changes. */
bool run_is_frozen(const json_t *run);

#endif
