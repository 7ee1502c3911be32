/*
 * Each way to define the CFA.
 *
 * @architectures i386 x86_64 aarch64
 * @emits DW_CFA_def_cfa DW_CFA_def_cfa_sf DW_CFA_def_cfa_offset DW_CFA_def_cfa_offset_sf
 * @emits DW_CFA_def_cfa_register DW_CFA_def_cfa_expression DW_CFA_GNU_args_size DW_CFA_nop
 * @reaches def_cfa def_cfa_sf def_cfa_offset_sf def_cfa_register def_cfa_expression args_size
 * @clean
 */
#include "cases.inc"

main_calls def_cfa, def_cfa_sf, def_cfa_offset_sf, def_cfa_register, def_cfa_expression, args_size

/* Moves SP by 16, so that only a rule on SAVED0 holds during the call. */
.macro call_below_frame
    add_constant STACK_POINTER, STACK_POINTER, -16
    call_to leaf
    add_constant STACK_POINTER, STACK_POINTER, 16
    .cfi_def_cfa STACK_POINTER, 48
    restore_register SAVED0, 2
.endm

/* The offset takes two bytes, and is not factored. */
begin_case def_cfa
    save_register SAVED0, 2
    add_constant SAVED0, STACK_POINTER, -200
    .cfi_def_cfa SAVED0, 248
    call_below_frame
end_case def_cfa

/* The CFA lies above the register, and then below it. */
begin_case def_cfa_sf
    save_register SAVED0, 2
    add_constant SAVED0, STACK_POINTER, 16
    .cfi_escape DW_CFA_def_cfa_sf, DWARF_SAVED0, SLEB(32 / DATA_ALIGNMENT)
    add_constant SAVED0, SAVED0, 64
    .cfi_escape DW_CFA_def_cfa_sf, DWARF_SAVED0, SLEB(-32 / DATA_ALIGNMENT)
    call_below_frame
end_case def_cfa_sf

begin_case def_cfa_offset_sf
    add_constant STACK_POINTER, STACK_POINTER, -16
    .cfi_escape DW_CFA_def_cfa_offset_sf, SLEB(64 / DATA_ALIGNMENT)
    call_to leaf
    add_constant STACK_POINTER, STACK_POINTER, 16
    .cfi_def_cfa_offset 48
end_case def_cfa_offset_sf

/* The offset stays. */
begin_case def_cfa_register
    save_register SAVED0, 2
    copy_register SAVED0, STACK_POINTER
    .cfi_def_cfa_register SAVED0
    call_below_frame
end_case def_cfa_register

/* The CFA is kept in a slot of a realigned frame. */
begin_case def_cfa_expression
    add_constant SCRATCH0, STACK_POINTER, 48
    .cfi_def_cfa SCRATCH0, 0
    add_constant SCRATCH1, STACK_POINTER, -16
    align_down STACK_POINTER, SCRATCH1, 128
    store_word SCRATCH0, STACK_POINTER, 8
    cfi_cfa_expression BREG(DWARF_STACK_POINTER, 8), DW_OP_deref
    call_to leaf
    load_word SCRATCH0, STACK_POINTER, 8
    add_constant STACK_POINTER, SCRATCH0, -48
    .cfi_def_cfa STACK_POINTER, 48
end_case def_cfa_expression

/* The size of the pushed arguments matters to a landing pad, and must not be added to the caller's SP. */
begin_case args_size
    add_constant STACK_POINTER, STACK_POINTER, -144
    .cfi_def_cfa_offset 192
    .cfi_escape DW_CFA_GNU_args_size, 0x90, 0x01, DW_CFA_nop
    call_to leaf
    add_constant STACK_POINTER, STACK_POINTER, 144
    .cfi_escape DW_CFA_GNU_args_size, 0
    .cfi_def_cfa_offset 48
end_case args_size
