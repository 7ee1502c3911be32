/* Stacks that are stored in a capture, as subjects. */
#ifndef UNWINDIFF_HARNESS_CHECK_SUBJECTS_STORED_H
#define UNWINDIFF_HARNESS_CHECK_SUBJECTS_STORED_H

#include "harness/check/subjects/subject.h"

/* `name` is one of input_stored_unwinders(). */
struct subject *stored_subject_open(struct input *input, const char *name);
/* The true stacks. Fails if the input has none. */
struct subject *execution_subject_open(struct input *input, GError **error);

/* The true stacks to judge by: each ends before the first frame that only GDB gave. */
struct subject *execution_reference_open(struct input *input, GError **error);

#endif
