/*
 * A tracer replaces a return address with its exit hook, which then returns to the true caller. While the
 * address is replaced, the traced function has no true stack.
 *
 * @stack leaf traced caller main
 * @stack leaf exit_hook caller main
 * @unjudged-in traced leaf
 */
#include "../rules/cases.inc"

main_calls caller

begin_case caller
    call_to traced
end_case caller

begin_case traced
    call_to leaf
    address_of SCRATCH1, true_return
    load_word SCRATCH0, STACK_POINTER, (48-WORD)
    store_word SCRATCH0, SCRATCH1, 0
    address_of SCRATCH0, exit_hook
    store_word SCRATCH0, STACK_POINTER, (48-WORD)
    call_to leaf
    address_of SCRATCH1, true_return
    load_word SCRATCH0, SCRATCH1, 0
end_case traced

function exit_hook
    top_offset 0
    .cfi_register DWARF_RETURN_ADDRESS, SCRATCH0
    add_constant STACK_POINTER, STACK_POINTER, -48
    top_offset 48
    store_word SCRATCH0, STACK_POINTER, (48-WORD)
    saved_at DWARF_RETURN_ADDRESS, -WORD
    call_to leaf
end_case exit_hook

    .bss
    .balign 8
true_return:
    .skip 8
