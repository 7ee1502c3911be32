/* A function that still works when it is copied, for ../anonymous_code.c. It is never run in place. */
#include "assembly.inc"

/* Jumps to the copy, with the callback's address in a register. */
function enter_copy
    address_of SCRATCH0, callback
    address_of SCRATCH1, copy
    load_word SCRATCH1, SCRATCH1, 0
    jump_register SCRATCH1
end_function enter_copy

    .globl relocatable_start, relocatable_end
relocatable_start:
    add_constant STACK_POINTER, STACK_POINTER, (ENTRY_CFA_OFFSET-16)
#ifdef LINK_REGISTER
    store_word LINK_REGISTER, STACK_POINTER, (16-WORD)
#endif
    store_word FRAME_POINTER, STACK_POINTER, (16-2*WORD)
    add_constant FRAME_POINTER, STACK_POINTER, (16-2*WORD)
    call_register SCRATCH0
    load_word FRAME_POINTER, STACK_POINTER, (16-2*WORD)
#ifdef LINK_REGISTER
    load_word LINK_REGISTER, STACK_POINTER, (16-WORD)
#endif
    add_constant STACK_POINTER, STACK_POINTER, (16-ENTRY_CFA_OFFSET)
    return_to_caller
relocatable_end:
