/* Evaluates a rule of a row on terms, in place of numbers. */
#ifndef UNWINDIFF_HARNESS_AUDIT_EXPRESSION_H
#define UNWINDIFF_HARNESS_AUDIT_EXPRESSION_H

#include "harness/audit/state.h"

struct rule_setting {
    const struct binary *binary;
    const struct state *state;
    uint64_t address; /* of the instruction */
    struct term cfa;
};

/* Any number that a rule may name. What the audit does not track is doubtful. */
struct term register_term(const struct rule_setting *setting, uint64_t number);
/* What a rule of kind RULE_VALUE or RULE_ADDRESS computes. It is doubtful if that cannot be told. */
struct term rule_term(const struct rule_setting *setting, const struct rule *rule);

#endif
