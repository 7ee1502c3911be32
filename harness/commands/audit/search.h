/* Finds the files to audit, and audits them on several cores. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_AUDIT_SEARCH_H
#define UNWINDIFF_HARNESS_COMMANDS_AUDIT_SEARCH_H

#include "harness/audit/findings.h"

struct audit_job {
    char *path;
    uint64_t size;
    struct audited_file *file; /* NULL if it is skipped */
    struct auditor *auditor;   /* if that is kept */
    GError *error;
    bool is_file_at_fault;
    bool is_other_kind; /* it was found in a folder, and is no ELF file */
};

struct audit_search {
    char *const *functions; /* as for audit_results() */
    unsigned thread_count;
    bool keeps_auditors;
};

/*
 * Of struct audit_job, in the order of the operands, and within a folder by name. A file with several names
 * comes once. Fails for an operand that does not exist.
 */
GPtrArray *audit_find_files(char *const *operands, GError **error);
/* Fails unless each job has a file, or an error that is its file's fault. */
bool audit_run_jobs(const struct audit_search *search, const GPtrArray *jobs, GError **error);

#endif
