/*
 * The epilogue has given the caller its frame pointer back, and the CFA is still described by that register.
 * The caller has a frame pointer too, so the stale rule leads to a plausible frame.
 *
 * @variants planted twin
 * @planted[planted] planted_start planted_end
 * @blamed-instructions[planted] planted_start planted_end
 * @flags[x86_64|aarch64] -Wa,--gsframe
 * @by[planted x86_64|aarch64] sframe planted planted_start planted_end
 * @by[planted x86_64|aarch64] sframe blamed-instructions planted_start planted_end
 * @by[twin x86_64|aarch64] sframe clean
 * @reaches planted_start
 * @clean[twin]
 * @sound-cfi[twin]
 */
#include "../rules/cases.inc"
#include "twin.inc"

main_calls caller

.macro set_up_frame_pointer
    save_register FRAME_POINTER, 2
    copy_register FRAME_POINTER, STACK_POINTER
    .cfi_def_cfa_register FRAME_POINTER
.endm

begin_case caller
    set_up_frame_pointer
    add_constant STACK_POINTER, STACK_POINTER, -16
    call_to pops_frame_pointer
    copy_register STACK_POINTER, FRAME_POINTER
    .cfi_def_cfa_register STACK_POINTER
    restore_register FRAME_POINTER, 2
end_case caller

begin_case pops_frame_pointer
    set_up_frame_pointer
    call_to leaf
    restore_register FRAME_POINTER, 2
planted_start:
    only_in_twin .cfi_def_cfa_register STACK_POINTER
    close_frame
    return_to_caller
planted_end:
end_function pops_frame_pointer
