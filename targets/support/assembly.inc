/*
 * A small assembly language that every architecture speaks, so that one .S file serves them all.
 * ARCH/machine.inc has the registers and the instructions, none of which emits CFI. The macros here
 * are built from those, and emit correct CFI. docs/targets.md lists both.
 */
#include "machine.inc"

#ifndef CFA_BIAS
#define CFA_BIAS 0
#endif
#ifndef FULL_FRAME
#define FULL_FRAME 128
#endif

/*
 * A frame's top is its caller's SP. That is the CFA too, but on s390x, where the CFA lies CFA_BIAS above it.
 * These three are .cfi_def_cfa, .cfi_def_cfa_offset and .cfi_offset, with offsets that go by the top.
 */
.macro top_at register, offset
    .cfi_def_cfa \register, CFA_BIAS + (\offset)
.endm

.macro top_offset offset
    .cfi_def_cfa_offset CFA_BIAS + (\offset)
.endm

.macro saved_at register, offset
    .cfi_offset \register, (\offset) - CFA_BIAS
.endm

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
#ifdef STACK_POINTER_RULE
    STACK_POINTER_RULE
#endif
.endm

.macro end_function name
    .cfi_endproc
    end_function_without_cfi \name
.endm

/* Slot N is N words below the top. These need the top at SP + frame_size, which open_frame sets up. */
.macro save_register register, slot
    store_word \register, STACK_POINTER, (frame_size-(\slot)*WORD)
    saved_at \register, (-(\slot)*WORD)
.endm

.macro restore_register register, slot
    load_word \register, STACK_POINTER, (frame_size-(\slot)*WORD)
    .cfi_restore \register
.endm

/* Leaves SP `size` bytes (a multiple of 16) below the top, and the return address in slot 1. */
.macro open_frame size
    .set frame_size, \size
    add_constant STACK_POINTER, STACK_POINTER, (ENTRY_CFA_OFFSET-frame_size)
    top_offset frame_size
#ifdef LINK_REGISTER
    save_register LINK_REGISTER, 1
#endif
.endm

.macro close_frame
#ifdef LINK_REGISTER
    restore_register LINK_REGISTER, 1
#endif
    add_constant STACK_POINTER, STACK_POINTER, (frame_size-ENTRY_CFA_OFFSET)
    top_offset ENTRY_CFA_OFFSET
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
