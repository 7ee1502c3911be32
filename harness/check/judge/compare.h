/* One verdict for one answer: what differs from the reference, and whose fault that is. */
#ifndef UNWINDIFF_HARNESS_CHECK_JUDGE_COMPARE_H
#define UNWINDIFF_HARNESS_CHECK_JUDGE_COMPARE_H

#include "harness/check/judge/walk.h"

struct verdict {
    enum outcome outcome;
    /* The rest is for a failure, but for the counts. */
    enum cause cause;
    enum cause reason;     /* why the value was lost; with `guess`, what should have stopped the unwinder */
    uint32_t frame;        /* the first that differs, or is missing */
    uint32_t blamed_frame; /* the reference's frame whose step to its caller is at fault */
    unsigned number;       /* the register that differs, which may be the pc or sp */
    /* The wrong register, or else the one that the failed step's CFA is based on. NULL if there is none. */
    const struct arch_register *involved;
    /* How many values were compared, outside the innermost frame. */
    uint32_t frames_checked, stack_pointers_checked, registers_checked;
    bool overrules_row; /* against GDB: the unwinder went by the code of the blamed frame, and not by its CFI
                         */
};

/* Judges `setting->answer`. */
struct verdict compare_stacks(const struct walk_setting *setting);

/* Whether `verdict` is the one to report of the two: no failure of the unwinder's may hide behind another. */
bool verdict_is_worse(const struct verdict *verdict, const struct verdict *other);

#endif
