/* Holds the CFI row of one frame against the true caller, whatever the unwinders make of it. */
#ifndef UNWINDIFF_HARNESS_CHECK_JUDGE_ROW_CHECK_H
#define UNWINDIFF_HARNESS_CHECK_JUDGE_ROW_CHECK_H

#include "harness/check/judge/compare.h"

struct row_check {
    struct verdict fault; /* has a cause if the row is wrong or absent */
    const char
        *unchecked; /* why some value could not be checked, as docs/checking-cfi.md words it; or NULL */
    uint64_t kept;  /* the registers that the row leaves alone, and that do have the caller's value */
};

/*
 * Checks the step from a frame of the reference, which must be true. The walk's answer must be the reference,
 * so that each step starts from the true registers. The walk must not be past the frame, and is moved on.
 */
struct row_check check_row(struct walk *walk, uint32_t frame);

#endif
