/*
 * The frame pointer's slot is wrong in one function, and the unwind fails only two frames further out,
 * where a CFA needs that register. The blame belongs to the function with the wrong rule.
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

main_calls uses_frame_pointer

begin_case uses_frame_pointer
    save_register FRAME_POINTER, 2
    copy_register FRAME_POINTER, STACK_POINTER
    .cfi_def_cfa_register FRAME_POINTER
    call_to leaves_it_alone
    .cfi_def_cfa_register STACK_POINTER
    restore_register FRAME_POINTER, 2
end_case uses_frame_pointer

begin_case leaves_it_alone
    call_to saves_frame_pointer
end_case leaves_it_alone

begin_case saves_frame_pointer
    store_word FRAME_POINTER, STACK_POINTER, 0
    store_word SAVED0, STACK_POINTER, 8
planted_start:
    saved_at FRAME_POINTER, -40
    only_in_twin saved_at FRAME_POINTER, -48
    set_constant FRAME_POINTER, 0xdd00
    call_to leaf
    load_word FRAME_POINTER, STACK_POINTER, 0
planted_end:
    .cfi_restore FRAME_POINTER
end_case saves_frame_pointer
