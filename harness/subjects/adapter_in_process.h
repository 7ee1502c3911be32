/* An unwinder that is called inside the harness, with no protection from its crashes. */
#ifndef UNWINDIFF_HARNESS_SUBJECTS_ADAPTER_IN_PROCESS_H
#define UNWINDIFF_HARNESS_SUBJECTS_ADAPTER_IN_PROCESS_H

#include "harness/subjects/subject.h"

struct subject *in_process_subject_open(const struct unwinder_operations *operations);

#endif
