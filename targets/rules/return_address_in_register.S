/*
 * The return address is in a register that is not its usual place, and nowhere else.
 *
 * @emits DW_CFA_register
 * @reaches in_scratch_register other_column
 * @stack leaf in_saved_register main
 * @clean
 */
#include "cases.inc"

main_calls in_scratch_register, in_saved_register, other_column

/* As in vfork, whose child would overwrite the slot. */
function in_scratch_register
#ifdef LINK_REGISTER
    copy_register SCRATCH0, LINK_REGISTER
    .cfi_register DWARF_RETURN_ADDRESS, SCRATCH0
    set_constant LINK_REGISTER, 0xdead
    copy_register LINK_REGISTER, SCRATCH0
#else
    pop SCRATCH0
    top_offset 0
    .cfi_register DWARF_RETURN_ADDRESS, SCRATCH0
    push SCRATCH0
    top_offset WORD
#endif
    /* Back to the CIE's rule, which on x86 is not "same value". */
    .cfi_restore DWARF_RETURN_ADDRESS
    set_constant SCRATCH0, 0xdead
    return_to_caller
end_function in_scratch_register

begin_case in_saved_register
    save_register SAVED0, 2
    load_word SAVED0, STACK_POINTER, (48-WORD)
    .cfi_register DWARF_RETURN_ADDRESS, SAVED0
    store_word SAVED1, STACK_POINTER, (48-WORD)
    call_to leaf
    store_word SAVED0, STACK_POINTER, (48-WORD)
    saved_at DWARF_RETURN_ADDRESS, -WORD
    restore_register SAVED0, 2
end_case in_saved_register

/* The CIE names another column as the return address, as glibc's rawmemchr does on aarch64. */
function other_column
    .cfi_return_column SCRATCH1
#ifdef LINK_REGISTER
    .cfi_register SCRATCH1, LINK_REGISTER
    copy_register SCRATCH1, LINK_REGISTER
    .cfi_same_value SCRATCH1
    set_constant LINK_REGISTER, 0xdead
    copy_register LINK_REGISTER, SCRATCH1
#else
    saved_at SCRATCH1, -WORD
#endif
    return_to_caller
end_function other_column
