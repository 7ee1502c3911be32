/*
 * Follows only pc, SP and the frame pointer, for as long as the cached plans have shortcuts and the answers
 * are ordinary. It gets just the frames that the full path would, and leaves everything else to that.
 */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_FAST_PATH_H
#define UNWINDIFF_UNWINDERS_BUILTIN_FAST_PATH_H

#include "unwinders/builtin/step.h"

/*
 * Appends frames to a stack whose last frame has this plan and these registers. Returns the plan of the frame
 * that is last afterwards, or NULL, with the reason in the walk, if the unwind is over.
 */
const struct plan *fast_path_run(struct walk *walk, struct unwindiff_stack *stack, const struct plan *plan,
                                 uint64_t known, const uint64_t *values);

#endif
