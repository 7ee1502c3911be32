/* Holds audits against what a program really did. Where the two disagree, the audit has a bug. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_AUDIT_WITNESS_H
#define UNWINDIFF_HARNESS_COMMANDS_AUDIT_WITNESS_H

#include "harness/commands/audit/search.h"

/*
 * Gives an `against` to each of the jobs' files that a capture has frames in. The jobs must have kept their
 * auditors. Without jobs, each file that the captures have frames in is audited, and added to the results.
 */
bool audit_against(char *const *captures, const GPtrArray *jobs, char *const *functions,
                   struct results *results, GError **error);

#endif
