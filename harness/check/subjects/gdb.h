/* GDB as an unwinder of saved samples. It is served each sample's snapshot and the files, and no more. */
#ifndef UNWINDIFF_HARNESS_CHECK_SUBJECTS_GDB_H
#define UNWINDIFF_HARNESS_CHECK_SUBJECTS_GDB_H

#include "harness/check/subjects/subject.h"

/*
 * Fails if GDB is not installed. Besides GDB's own stop reasons, a stack may end with "dump-limit", where GDB
 * needed memory past the end of a full dump, or with "below-sp", where it needed memory just below the dump.
 */
struct subject *gdb_subject_open(struct input *input, GError **error);

#endif
