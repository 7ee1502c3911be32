/* What the audit says of the code that a check has looked at. Each file is audited when it is first asked
 * about. */
#ifndef UNWINDIFF_HARNESS_CHECK_SECOND_OPINION_H
#define UNWINDIFF_HARNESS_CHECK_SECOND_OPINION_H

#include "harness/results/audits.h"

struct second_opinion;

struct second_opinion *second_opinion_create(void);
void second_opinion_destroy(struct second_opinion *opinion);

typedef struct second_opinion second_opinion_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(second_opinion_t, second_opinion_destroy)

/*
 * `name` and `path` are as in a module's layout, and `address` is an ELF virtual address within an
 * instruction. The finding that refutes it, or NULL; also where the file cannot be audited.
 */
const struct audit_finding *second_opinion_fault(struct second_opinion *opinion, const char *name,
                                                 const char *path, uint64_t address);
/* Takes the padding out of the code's instructions, and adds the audit's verdicts on the rest. */
void second_opinion_sift(struct second_opinion *opinion, const char *name, const char *path,
                         struct unrun_code *code);

#endif
