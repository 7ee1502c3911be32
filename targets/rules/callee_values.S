/*
 * All the rules of a row read the callee's registers. An unwinder that restores them one by one, in place,
 * reads some that it has already replaced, in whichever order it goes.
 *
 * @stack leaf exchanged main
 * @stack leaf slots_by_saved_register main
 * @stack leaf slots_by_stack_pointer main
 * @clean
 */
#include "cases.inc"

main_calls exchanged, slots_by_saved_register, slots_by_stack_pointer

begin_case exchanged
    copy_register SCRATCH0, SAVED0
    .cfi_register SAVED0, SCRATCH0
    copy_register SAVED0, SAVED1
    .cfi_register SAVED1, SAVED0
    copy_register SAVED1, SCRATCH0
    .cfi_register SAVED0, SAVED1
    call_to leaf
    copy_register SCRATCH0, SAVED1
    .cfi_register SAVED0, SCRATCH0
    copy_register SAVED1, SAVED0
    .cfi_restore SAVED1
    copy_register SAVED0, SCRATCH0
    .cfi_restore SAVED0
end_case exchanged

.macro call_with_slots_by base
    store_word SAVED0, STACK_POINTER, 0
    store_word SAVED2, STACK_POINTER, 8
    cfi_expression DWARF_SAVED0, BREG(\base, 0)
    cfi_expression DWARF_SAVED2, BREG(\base, 8)
    set_constant SAVED0, 0xdd00
    set_constant SAVED2, 0xdd02
    call_to leaf
    load_word SAVED0, STACK_POINTER, 0
    .cfi_restore SAVED0
    load_word SAVED2, STACK_POINTER, 8
    .cfi_restore SAVED2
.endm

/* The base has a rule too, and a number between those of the registers that depend on it. */
begin_case slots_by_saved_register
    save_register SAVED1, 2
    copy_register SAVED1, STACK_POINTER
    call_with_slots_by DWARF_SAVED1
    restore_register SAVED1, 2
end_case slots_by_saved_register

/* SP is still the callee's, not the CFA. */
begin_case slots_by_stack_pointer
    call_with_slots_by DWARF_STACK_POINTER
end_case slots_by_stack_pointer
