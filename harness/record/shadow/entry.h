/* What the thread itself shows of its caller at a distant start, where the call was not seen. */
#ifndef UNWINDIFF_HARNESS_RECORD_SHADOW_ENTRY_H
#define UNWINDIFF_HARNESS_RECORD_SHADOW_ENTRY_H

#include "harness/record/shadow/shadow.h"

/*
 * At a function's first instruction, the thread still has the return address, SP and registers that the call
 * left. They replace the innermost of GDB's frames, if that has the same pc and SP. Where no symbol says that
 * a function starts here, the frame holds only if something returns to it.
 */
void shadow_take_caller_from_entry(struct shadow *shadow);

#endif
