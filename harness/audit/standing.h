/* What the audit has found of one instruction's row. */
#ifndef UNWINDIFF_HARNESS_AUDIT_STANDING_H
#define UNWINDIFF_HARNESS_AUDIT_STANDING_H

/*
 * All between the proved and the refuted are undecided, each for its own reason. Where several functions
 * share an instruction, the latest in this list holds.
 */
enum standing {
    STANDING_UNREACHED, /* undecided too, if a table covers it */
    STANDING_PROVED,
    STANDING_POPPED_SLOT,
    STANDING_RETURNS_CHANGED,
    STANDING_UNKNOWN_VALUE,
    STANDING_OTHER_CONTEXT,
    STANDING_OUTERMOST,
    STANDING_NEW_THREAD,
    STANDING_UNKNOWN_PATH,
    STANDING_UNKNOWN_JUMP,
    STANDING_UNBALANCED,
    STANDING_UNKNOWN_INSTRUCTION,
    STANDING_SIGNAL_FRAME,
    STANDING_UNREADABLE,
    STANDING_LIMIT,
    STANDING_REFUTED,
    STANDING_OVERLAP,
    STANDING_NO_CFI,
    STANDING_COUNT,
};

#endif
