/* Chooses samples by process, thread, command, event and index. */
#ifndef UNWINDIFF_HARNESS_VIEWS_STACKS_FILTER_H
#define UNWINDIFF_HARNESS_VIEWS_STACKS_FILTER_H

#include "harness/samples/maps/sample.h"

/* The values of options that may be repeated, each a list with commas. NULL lets every sample through. */
struct filter_options {
    char **pids, **tids, **commands, **events, **indexes;
};

struct sample_filter;

/* The options must outlive the filter. */
struct sample_filter *sample_filter_create(const struct filter_options *options, GError **error);
void sample_filter_destroy(struct sample_filter *filter);

/* A sample without user registers has no index. */
bool sample_filter_accepts(struct sample_filter *filter, const struct sample *sample, bool has_index);
/* Whether no sample after the one with this index can be accepted. */
bool sample_filter_is_past(const struct sample_filter *filter, uint64_t index);
/* Says so, and what there was to choose from, if the filter saw samples and accepted none. */
void sample_filter_warn_if_empty(const struct sample_filter *filter);

#endif
