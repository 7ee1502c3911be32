/* One pass over all code in the order of its addresses, for what the audit of one function must know of
 * others. */
#ifndef UNWINDIFF_HARNESS_AUDIT_SURVEY_H
#define UNWINDIFF_HARNESS_AUDIT_SURVEY_H

#include "harness/audit/binary.h"

/* Marks instructions, padding and what is called. Fills in the regions, and the binary's `dead_ends`. */
void survey_binary(struct binary *binary);

#endif
