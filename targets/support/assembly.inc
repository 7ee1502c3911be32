/*
 * A small assembly language that every architecture speaks, so that one .S file serves them all.
 * ARCH/machine.inc has the registers and the instructions, none of which emits CFI. The macros here
 * are built from those, and emit correct CFI. docs/targets.md lists both.
 */
#include "machine.inc"

.macro function_without_cfi name
    .globl \name
    .type \name, %function
\name:
.endm

.macro end_function_without_cfi name
    .size \name, . - \name
.endm

.macro function name
    function_without_cfi \name
    .cfi_startproc
.endm

.macro end_function name
    .cfi_endproc
    end_function_without_cfi \name
.endm

/* Slot N is the word at CFA - N * WORD. These need CFA = SP + frame_size, which open_frame sets up. */
.macro save_register register, slot
    store_word \register, STACK_POINTER, (frame_size-(\slot)*WORD)
    .cfi_offset \register, -(\slot) * WORD
.endm

.macro restore_register register, slot
    load_word \register, STACK_POINTER, (frame_size-(\slot)*WORD)
    .cfi_restore \register
.endm

/* Leaves SP `size` bytes (a multiple of 16) below the CFA, and the return address in slot 1. */
.macro open_frame size
    .set frame_size, \size
    add_constant STACK_POINTER, STACK_POINTER, (ENTRY_CFA_OFFSET-frame_size)
    .cfi_def_cfa_offset frame_size
#ifdef LINK_REGISTER
    save_register LINK_REGISTER, 1
#endif
.endm

.macro close_frame
#ifdef LINK_REGISTER
    restore_register LINK_REGISTER, 1
#endif
    add_constant STACK_POINTER, STACK_POINTER, (frame_size-ENTRY_CFA_OFFSET)
    .cfi_def_cfa_offset ENTRY_CFA_OFFSET
.endm

/* Runs `operation REGISTER, SLOT` for every callee-saved register, with slots from 2 up. */
.macro for_each_saved operation
    .set saved_slot, 2
    .irp register, FRAME_POINTER, SAVED_REGISTERS
    \operation \register, saved_slot
    .set saved_slot, saved_slot + 1
    .endr
.endm

    .section .note.GNU-stack, "", %progbits
    .text
