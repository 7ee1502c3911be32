/* Unwinders behind the adapter protocol: a process for each architecture, restarted when it fails. */
#ifndef UNWINDIFF_HARNESS_CHECK_SUBJECTS_ADAPTER_H
#define UNWINDIFF_HARNESS_CHECK_SUBJECTS_ADAPTER_H

#include "harness/check/subjects/subject.h"

/*
 * `spec` is a name with CATALOG_ADAPTER, or the path of an adapter or of a folder that has one
 * for each architecture. For a path, the subject's name is the one that the adapter gives itself.
 */
struct subject *adapter_subject_open(const char *spec, unsigned flags, GError **error);

#endif
