/*
 * Hand-written code pushes a register, and its CFI does not say so.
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

main_calls pushes

begin_case pushes
    add_constant STACK_POINTER, STACK_POINTER, -16
planted_start:
    only_in_twin top_offset 64
    store_word SAVED0, STACK_POINTER, 0
    only_in_twin saved_at SAVED0, -64
    set_constant SAVED0, 0xdd00
    call_to leaf
    load_word SAVED0, STACK_POINTER, 0
    only_in_twin .cfi_restore SAVED0
    add_constant STACK_POINTER, STACK_POINTER, 16
planted_end:
    only_in_twin top_offset 48
end_case pushes
