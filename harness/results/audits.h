/* The part of the results that `unwindiff audit` writes. docs/audit.md says what each field means. */
#ifndef UNWINDIFF_HARNESS_RESULTS_AUDITS_H
#define UNWINDIFF_HARNESS_RESULTS_AUDITS_H

#include "harness/results/expectations.h"

enum audit_verdict {
    AUDIT_PROVED,
    AUDIT_REFUTED,
    AUDIT_UNDECIDED,
    AUDIT_NO_CFI,
    AUDIT_VERDICT_COUNT
};

struct audit_counts {
    struct part part;
    uint64_t counts[AUDIT_VERDICT_COUNT];
};

struct audit_finding {
    struct part part;
    char *id, *verdict, *table, *symbol;
    uint64_t start, end, instructions;
    char *reason, *sentence, *source;
    char *register_name, *declared, *actual, *row, *directive;
    GPtrArray *registers;      /* texts */
    GPtrArray *mend, *listing; /* of struct listed_instruction */
    bool fails, in_baseline;
    char *expected;
};

/* Distinct instructions that execution has a word on, by the audit's verdict. */
struct audit_witness {
    struct part part;
    uint64_t proved, refuted, refuted_and_wrong, undecided, undecided_and_wrong, not_called;
    GPtrArray *contradictions; /* texts */
};

struct audited_file {
    struct part part;
    char *path, *arch, *build_id;
    struct audit_counts *instructions, *sframe_instructions;
    GPtrArray *findings, *fixed; /* of struct audit_finding */
    struct audit_witness *against;
};

extern const struct schema audit_counts_schema, audit_finding_schema, audit_witness_schema,
    audited_file_schema;

const char *audit_verdict_name(enum audit_verdict verdict);
/* A file's name, without a library's version. The caller frees it. */
char *audited_module(const char *path);

/* Its verdict, place and ID, in one line. The caller frees it. */
char *audit_finding_title(const struct audit_finding *finding);

static inline bool audit_finding_is(const struct audit_finding *finding, enum audit_verdict verdict)
{
    return strcmp(finding->verdict, audit_verdict_name(verdict)) == 0;
}

/* Marks the findings that the old results have too, and lists those that only they have. */
void audits_compare(const struct results *old, struct results *new);
/* Sets "fails" and "expected" in each finding. Returns whether none fails. `failing_causes` is a set of
 * CAUSE_BIT()s. */
bool audits_apply_policy(struct results *results, const GPtrArray *expectations, unsigned failing_causes);
/* An entry of an expectations file for this finding alone, without a reason. */
json_t *audit_propose(const struct audited_file *file, const struct audit_finding *finding);

#endif
