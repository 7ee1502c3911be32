/*
 * A call on another stack. While it lasts the CFA lies on the new stack, and the caller's SP has a rule of its
 * own, so an unwinder that takes the CFA for SP goes wrong.
 *
 * @record --all-stacks
 * @stack leaf on_other_stack main __wrap_main _start <end>
 * @recovers
 */
#include "assembly.inc"

#define OTHER_STACK_SIZE 1024

function main
    open_frame 16
    call_to on_other_stack
    set_constant RESULT, 0
    close_frame
    return_to_caller
end_function main

function on_other_stack
    open_frame 16
    /* The new frame gets a copy of the return address in slot 1, and the caller's SP in slot 2. */
    address_of SCRATCH0, other_stack_end
    load_word SCRATCH1, STACK_POINTER, (16-WORD)
    store_word SCRATCH1, SCRATCH0, -WORD
    add_constant SCRATCH1, STACK_POINTER, 16
    store_word SCRATCH1, SCRATCH0, (-2*WORD)
    add_constant STACK_POINTER, SCRATCH0, -16
    saved_at STACK_POINTER, (-2*WORD)
    call_to leaf
    load_word SCRATCH1, STACK_POINTER, (16-2*WORD)
    add_constant STACK_POINTER, SCRATCH1, -16
#ifdef STACK_POINTER_RULE
    STACK_POINTER_RULE
#else
    .cfi_restore STACK_POINTER
#endif
    close_frame
    return_to_caller
end_function on_other_stack

function leaf
    set_constant RESULT, 1
    return_to_caller
end_function leaf

    .bss
    .balign 16
    .skip OTHER_STACK_SIZE
other_stack_end:
    .skip 16
