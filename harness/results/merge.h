/* Several results files as one document, laid out as docs/results.md says. */
#ifndef UNWINDIFF_HARNESS_RESULTS_MERGE_H
#define UNWINDIFF_HARNESS_RESULTS_MERGE_H

#include "harness/results/results.h"

/* The paths of the files that the operands stand for: a folder stands for its *.json. */
GPtrArray *results_list_files(char *const *operands, GError **error);

/*
 * A run that is given twice counts once.
 * A missing or repeated shard is told with message(), joins the "problems" and clears `is_whole`.
 */
struct results *results_merge(char *const *operands, bool *is_whole, GError **error);

#endif
