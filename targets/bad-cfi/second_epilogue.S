/*
 * The code after the first epilogue inherits its last row, because the row of the body is not restored.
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

main_calls takes_both_exits

begin_case takes_both_exits
    set_constant RESULT, 0
    call_to two_exits
    set_constant RESULT, 1
    call_to two_exits
end_case takes_both_exits

begin_case two_exits
    jump_if_nonzero RESULT, planted_start
    only_in_twin .cfi_remember_state
    close_frame
    return_to_caller
planted_start:
    only_in_twin .cfi_restore_state
    call_to leaf
    close_frame
planted_end:
    return_to_caller
end_function two_exits
