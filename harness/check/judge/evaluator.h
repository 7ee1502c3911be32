/* The judge's own evaluator of DWARF expressions (DWARF 5, section 2.5), shared with no unwinder. */
#ifndef UNWINDIFF_HARNESS_CHECK_JUDGE_EVALUATOR_H
#define UNWINDIFF_HARNESS_CHECK_JUDGE_EVALUATOR_H

#include "harness/check/judge/value.h"
#include "harness/tables/rows.h"

struct evaluation {
    const struct arch *arch;
    uint64_t bias;
    uint32_t frame; /* to blame for an expression that is malformed */
    struct value cfa;
    struct value (*read_register)(void *data, uint64_t number);
    struct value (*read_memory)(void *data, uint64_t address, unsigned size);
    void *data;
};

/* The top of the stack, or the first lost value that the expression needed. */
struct value evaluate(const struct evaluation *evaluation, const struct rule *rule);

#endif
