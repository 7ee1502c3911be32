/*
 * Each rule for a register. The register is overwritten while the rule holds, so an ignored rule shows.
 *
 * @architectures i386 x86_64 aarch64
 * @emits DW_CFA_offset DW_CFA_offset_extended DW_CFA_offset_extended_sf DW_CFA_GNU_negative_offset_extended
 * @emits DW_CFA_val_offset DW_CFA_val_offset_sf DW_CFA_expression DW_CFA_val_expression DW_CFA_register
 * @emits DW_CFA_same_value DW_CFA_undefined DW_CFA_restore DW_CFA_restore_extended
 * @reaches every_register offset_extended offset_extended_sf negative_offset_extended val_offset val_offset_sf
 * @reaches in_register expression val_expression undefined vector_register
 * @clean
 */
#include "cases.inc"

main_calls every_register, needs_the_register, value_offsets, undefined, vector_register

/* An unwinder may leave a register unknown and still be correct, but not one that a CFA depends on. */
begin_case needs_the_register
    save_register SAVED1, 2
    copy_register SAVED1, STACK_POINTER
    .cfi_def_cfa_register SAVED1
    .irp callee, offset_extended, offset_extended_sf, negative_offset_extended, in_register, expression, \
        val_expression
    call_to \callee
    .endr
    .cfi_def_cfa_register STACK_POINTER
    restore_register SAVED1, 2
end_case needs_the_register

.macro overwrite register, slot
    set_constant \register, (0x0dd00000+(\slot))
.endm

function every_register
    open_frame 128
    for_each_saved save_register
    for_each_saved overwrite
    call_to leaf
    for_each_saved restore_register
end_case every_register

/* Puts SAVED1 at CFA + offset, and describes that with these bytes. The slot is spoilt once it is out of use. */
.macro saved_case name, offset, bytes:vararg
begin_case \name
    store_word SAVED1, STACK_POINTER, (48+\offset)
    .cfi_escape \bytes
    overwrite SAVED1, 0
    call_to leaf
    load_word SAVED1, STACK_POINTER, (48+\offset)
    .cfi_escape DW_CFA_restore_extended, DWARF_SAVED1
    store_word SAVED0, STACK_POINTER, (48+\offset)
end_case \name
.endm

saved_case offset_extended, -16, DW_CFA_offset_extended, DWARF_SAVED1, (-16/DATA_ALIGNMENT)
/* These two use a spare slot of the caller's, above the CFA. */
saved_case offset_extended_sf, 16, DW_CFA_offset_extended_sf, DWARF_SAVED1, SLEB(16/DATA_ALIGNMENT)
saved_case negative_offset_extended, 24, DW_CFA_GNU_negative_offset_extended, DWARF_SAVED1, (-24/DATA_ALIGNMENT)

/* The callee need not save a register that points at a known distance from the CFA. */
begin_case value_offsets
    save_register SAVED1, 2
    add_constant SAVED1, STACK_POINTER, -16
    call_to val_offset
    add_constant SAVED1, STACK_POINTER, 16
    call_to val_offset_sf
    restore_register SAVED1, 2
end_case value_offsets

.macro recomputed_case name, offset, opcode
begin_case \name
    .cfi_escape \opcode, DWARF_SAVED1, SLEB(\offset / DATA_ALIGNMENT)
    overwrite SAVED1, 0
    call_to leaf
    add_constant SAVED1, STACK_POINTER, (48+\offset)
    .cfi_restore SAVED1
end_case \name
.endm

recomputed_case val_offset, -16, DW_CFA_val_offset
recomputed_case val_offset_sf, 16, DW_CFA_val_offset_sf

begin_case in_register
    save_register SAVED2, 2
    copy_register SAVED2, SAVED1
    .cfi_register SAVED1, SAVED2
    overwrite SAVED1, 0
    call_to leaf
    copy_register SAVED1, SAVED2
    .cfi_same_value SAVED1
    restore_register SAVED2, 2
end_case in_register

/* The expression starts with the CFA on its stack, and gives an address. */
begin_case expression
    store_word SAVED1, STACK_POINTER, 24
    cfi_expression DWARF_SAVED1, LIT(24), DW_OP_minus
    overwrite SAVED1, 0
    call_to leaf
    load_word SAVED1, STACK_POINTER, 24
    .cfi_restore SAVED1
end_case expression

/* Here it gives the value, which is in no slot. */
begin_case val_expression
    add_constant SCRATCH0, SAVED1, 5
    store_word SCRATCH0, STACK_POINTER, 24
    cfi_val_expression DWARF_SAVED1, LIT(24), DW_OP_minus, DW_OP_deref, LIT(5), DW_OP_minus
    overwrite SAVED1, 0
    call_to leaf
    load_word SCRATCH0, STACK_POINTER, 24
    add_constant SAVED1, SCRATCH0, -5
    .cfi_restore SAVED1
end_case val_expression

/* The unwind goes on, and must claim no value for the register. */
begin_case undefined
    store_word SAVED1, STACK_POINTER, 24
    .cfi_undefined SAVED1
    overwrite SAVED1, 0
    call_to leaf
    load_word SAVED1, STACK_POINTER, 24
    .cfi_restore SAVED1
end_case undefined

/* A rule for a register that no sample holds must disturb no other. */
begin_case vector_register
#ifdef __aarch64__
    str d8, [sp]
    .cfi_offset d8, -48
#else
    movups %xmm6, (STACK_POINTER)
    .cfi_offset %xmm6, -48
#endif
    call_to leaf
end_case vector_register
