/* Stacks that are stored in a capture, as subjects. */
#ifndef UNWINDIFF_HARNESS_CHECK_SUBJECTS_STORED_H
#define UNWINDIFF_HARNESS_CHECK_SUBJECTS_STORED_H

#include "harness/check/subjects/subject.h"

/* `name` is one of input_stored_unwinders(). */
struct subject *stored_subject_open(struct input *input, const char *name);
/* The true stacks. Fails if the input has none. */
struct subject *execution_subject_open(struct input *input, GError **error);

/* The stop of a true stack whose outer frames are known from GDB alone, as after a distant start. */
#define STOP_GDB_FRAMES "gdb-frames"

/* The true stacks to judge by: each ends before the first frame that only GDB gave. */
struct subject *execution_reference_open(struct input *input, GError **error);

#endif
