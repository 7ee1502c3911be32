/*
 * The installed `perf script` as an unwinder. It gives each frame's pc, and no sp, register or stop reason.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_SUBJECTS_PERF_H
#define UNWINDIFF_HARNESS_CHECK_SUBJECTS_PERF_H

#include "harness/check/subjects/subject.h"

/* perf's stop reason for every stack, whether or not it is whole. */
#define STOP_UNSTATED "unstated"

/* Fails if perf is not installed, or if the input is a pipe, which cannot be read a second time. */
struct subject *perf_subject_open(struct input *input, GError **error);

#endif
