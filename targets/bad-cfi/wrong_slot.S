/*
 * Two registers are described as being in each other's slots. Every frame is right, and those values are not.
 *
 * @variants planted twin
 * @planted[planted] planted_start planted_end
 * @blamed-instructions[planted] planted_start planted_end
 * @reaches planted_start
 * @clean[twin]
 * @sound-cfi[twin]
 */
#include "../rules/cases.inc"
#include "twin.inc"

main_calls saves_two

begin_case saves_two
    store_word SAVED0, STACK_POINTER, 0
    store_word SAVED1, STACK_POINTER, 8
planted_start:
    saved_at SAVED0, -40
    saved_at SAVED1, -48
    only_in_twin saved_at SAVED0, -48
    only_in_twin saved_at SAVED1, -40
    set_constant SAVED0, 0xdd00
    set_constant SAVED1, 0xdd01
    call_to leaf
    load_word SAVED0, STACK_POINTER, 0
    load_word SAVED1, STACK_POINTER, 8
planted_end:
    .cfi_restore SAVED0
    .cfi_restore SAVED1
end_case saves_two
