/* From a function that has been followed to the standing of each of its instructions. */
#ifndef UNWINDIFF_HARNESS_AUDIT_VERDICTS_H
#define UNWINDIFF_HARNESS_AUDIT_VERDICTS_H

#include "harness/audit/flow.h"
#include "harness/audit/function.h"

/* The audit takes the code to be right. So where an exit does not add up, the audit has misread something. */
struct exits {
    bool has_balanced, is_unbalanced;
    bool has_unknown_sp; /* at some exit SP has moved by an amount that is not known */
    bool has_unknown_instruction;
    int64_t surplus;  /* how far above its entry value every exit has SP; 0 if they differ */
    uint64_t changed; /* the registers that the function does not keep for its caller */
    uint64_t may_be_changed;
    bool is_public; /* for the caller to fill in: other files may call it, and count on the ABI */
};

/* `pushed` is what the function was entered with. */
struct exits weigh_exits(struct flow *flow, int64_t pushed);
void give_verdicts(struct auditor *auditor, struct flow *flow, const struct exits *exits);
/* For every byte of a region, unless it has a later standing. */
void set_standing(const struct region *region, enum standing standing);

#endif
