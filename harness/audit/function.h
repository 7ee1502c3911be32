/* Audits one function, and leaves the standing of each of its instructions in the binary. */
#ifndef UNWINDIFF_HARNESS_AUDIT_FUNCTION_H
#define UNWINDIFF_HARNESS_AUDIT_FUNCTION_H

#include "harness/audit/rules.h"

/* Instructions in a row, which have the same wrong row and the same right one. */
struct fault {
    uint64_t start, end;
    uint64_t wrong; /* columns */
    bool has_no_caller;
    struct location locations[COLUMN_COUNT]; /* of the CFA, the return address and the preserved registers */
};

/* What the functions of a file share. */
struct auditor {
    struct binary *binary;
    GArray *faults[AUDITED_COUNT];
    GArray *inner_entries; /* addresses within a region that are called, and wait to be audited */
    GHashTable *helpers;
};

/* Comes first, since an instruction keeps its first fault, and only ending the stack mends this code. */
void audit_process_start(struct auditor *auditor);
/* As a function that starts with its region, if that is how it is entered. */
void audit_region(struct auditor *auditor, const struct region *region);
/* For a region that nothing was seen to enter. It may be one that a stub enters with words pushed. */
void audit_orphan(struct auditor *auditor, const struct region *region);
/* The addresses lie in one region. */
void audit_entries(struct auditor *auditor, const uint64_t *addresses, size_t count);

#endif
