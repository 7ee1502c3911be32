/*
 * A helper stores its caller's registers, as with clang's -homogeneous-prolog-epilog, and the caller's CFI comes
 * too late for that call. Code that is read from there on loads slots which the helper has yet to write.
 *
 * @architectures aarch64 riscv64
 * @stack saves_for_caller outlined main
 * @cause bad-cfi
 * @recovers
 */
#include "../rules/cases.inc"

main_calls dirties_stack, outlined

begin_case dirties_stack
    set_constant SCRATCH0, 0xbad
    store_word SCRATCH0, STACK_POINTER, (48-2*WORD)
    store_word SCRATCH0, STACK_POINTER, (48-3*WORD)
end_case dirties_stack

function outlined
    add_constant STACK_POINTER, STACK_POINTER, -48
    .cfi_def_cfa_offset 48
    store_word LINK_REGISTER, STACK_POINTER, (48-WORD)
    call_to saves_for_caller
    .cfi_offset LINK_REGISTER, -WORD
    .cfi_offset SAVED0, -2 * WORD
    .cfi_offset SAVED1, -3 * WORD
    set_constant SAVED0, 1
    set_constant SAVED1, 2
    restore_register SAVED0, 2
    restore_register SAVED1, 3
end_case outlined

function saves_for_caller
    store_word SAVED0, STACK_POINTER, (48-2*WORD)
    store_word SAVED1, STACK_POINTER, (48-3*WORD)
    return_to_caller
end_function saves_for_caller
