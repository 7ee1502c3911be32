/* What becomes of the state while a callee or the kernel runs. */
#ifndef UNWINDIFF_HARNESS_AUDIT_CALLS_H
#define UNWINDIFF_HARNESS_AUDIT_CALLS_H

#include "harness/audit/flow.h"

/* These take the state after the step's effects, and return whether the next instruction follows. */
bool run_call(struct flow *flow, struct step *step, struct state *state, step_visitor *visit, void *data);
/* For a system call or a breakpoint. */
bool run_trap(struct flow *flow, struct step *step, struct state *state, bool adds_edges);

#endif
