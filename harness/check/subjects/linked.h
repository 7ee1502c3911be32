/* An unwinder that is called inside the harness, with no protection from its crashes. */
#ifndef UNWINDIFF_HARNESS_CHECK_SUBJECTS_LINKED_H
#define UNWINDIFF_HARNESS_CHECK_SUBJECTS_LINKED_H

#include "harness/check/subjects/subject.h"

struct subject *linked_subject_open(const struct unwinder_operations *operations);

#endif
