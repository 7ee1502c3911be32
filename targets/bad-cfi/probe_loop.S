/*
 * A loop moves SP down to probe a large frame, while the CFA is still described by SP. The twin's CFA is in
 * a scratch register, which SFrame cannot express.
 *
 * @variants planted twin
 * @planted[planted] planted_start planted_end
 * @blamed-instructions[planted] planted_start planted_end
 * @flags[x86_64|aarch64] -Wa,--gsframe
 * @by[planted x86_64|aarch64] sframe planted planted_start planted_end
 * @by[planted x86_64|aarch64] sframe blamed-instructions planted_start planted_end
 * @by[twin x86_64|aarch64] sframe no-cause unwinder
 * @reaches planted_start
 * @clean[twin]
 * @sound-cfi[twin]
 */
#include "../rules/cases.inc"
#include "twin.inc"

main_calls probes

begin_case probes
    add_constant SCRATCH0, STACK_POINTER, -2000
    only_in_twin top_at SCRATCH0, 2048
    add_constant STACK_POINTER, STACK_POINTER, -400
planted_start:
    add_constant STACK_POINTER, STACK_POINTER, -400
    store_word SCRATCH0, STACK_POINTER, 0
    copy_register SCRATCH1, STACK_POINTER
    jump_if_different SCRATCH0, SCRATCH1, planted_start
planted_end:
    top_at STACK_POINTER, 2048
    call_to leaf
    add_constant STACK_POINTER, STACK_POINTER, 2000
    top_offset 48
end_case probes
