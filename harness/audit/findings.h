/* An audit as results: the counts, and a finding for each run of instructions that are not proved. */
#ifndef UNWINDIFF_HARNESS_AUDIT_FINDINGS_H
#define UNWINDIFF_HARNESS_AUDIT_FINDINGS_H

#include "harness/audit/audit.h"
#include "harness/results/audits.h"

enum audit_verdict verdict_of_standing(enum standing standing);
/* `functions` are names or patterns and end with NULL; NULL is all code. The caller releases the part. */
struct audited_file *audit_results(const struct auditor *auditor, const char *path, char *const *functions);

#endif
