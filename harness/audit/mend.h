/* Says what is wrong in a run of refuted instructions, and which directives mend it. */
#ifndef UNWINDIFF_HARNESS_AUDIT_MEND_H
#define UNWINDIFF_HARNESS_AUDIT_MEND_H

#include "harness/audit/audit.h"
#include "harness/audit/piece.h"
#include "harness/results/audits.h"

/* Fills in the registers, the rules, the sentence and the directives of a finding that has its range. */
void describe_fault(const struct auditor *auditor, const struct piece *piece, enum audited_table table,
                    struct audit_finding *finding);
/* "cfa", "ra", "ra_sign_state" or a register's. */
const char *audit_column_name(const struct arch *arch, unsigned column);

#endif
