/*
 * Which ways a function's code can go. Instructions show some edges that no run takes: past a call that does
 * not return, or from an unused entry of a jump table. A compiler gives the code there the row of its real
 * way in. So an edge of those kinds is taken at once only if the row at its end fits, and otherwise only if
 * there is no other way.
 */
#ifndef UNWINDIFF_HARNESS_AUDIT_EDGES_H
#define UNWINDIFF_HARNESS_AUDIT_EDGES_H

#include "harness/audit/flow.h"

/* These take the state after the step's effects. */
void follow_branch(struct flow *flow, struct step *step, const struct state *state);
void follow_jump(struct flow *flow, struct step *step, struct state *state);
/* For a step that runs past the end of its region. */
void follow_overrun(struct flow *flow, struct step *step, const struct state *state);
/* To the step's landing pad: from a call, and from another instruction before its effects. */
void follow_exception(struct flow *flow, struct step *step, const struct state *state);
void follow_fault(struct flow *flow, struct step *step, const struct state *state);

/* Decides whether the next instruction follows a call or a trap. `may_not_return` puts that off in any case.
 */
bool follow_return(struct flow *flow, struct step *step, const struct state *state, bool may_not_return);
/* Queues a block for one edge that was put off. Returns false if none is left to take. */
bool take_postponed_edge(struct flow *flow);

/* Whether a state does not refute the step's row. */
bool row_fits(const struct flow *flow, const struct step *step, const struct state *state);

#endif
