/* The audit of one file. docs/audit.md says what it proves, and what it takes for granted. */
#ifndef UNWINDIFF_HARNESS_AUDIT_AUDIT_H
#define UNWINDIFF_HARNESS_AUDIT_AUDIT_H

#include "harness/audit/function.h"

/*
 * `name` and `sysroot` are as for module_open(). Fails for a file that cannot be audited, with
 * `is_file_at_fault` set, and for Ctrl-C or a missing decoder. Different audits may run in different threads.
 */
struct auditor *audit_file(const char *name, const char *path, const char *sysroot, bool *is_file_at_fault,
                           GError **error);
void auditor_destroy(struct auditor *auditor);

typedef struct auditor auditor_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(auditor_t, auditor_destroy)

/* These take an instruction's start. */
enum standing audit_standing(const struct auditor *auditor, enum audited_table table, uint64_t address);
/* NULL unless it is refuted. */
const struct fault *audit_fault(const struct auditor *auditor, enum audited_table table, uint64_t address);

/* Padding that no path reaches is not counted as an instruction. */
static inline bool is_counted(unsigned marks)
{
    return marks & MARK_INSTRUCTION && (marks & (MARK_PADDING | MARK_REACHED)) != MARK_PADDING;
}

#endif
