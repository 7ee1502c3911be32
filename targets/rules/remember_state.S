/*
 * Remembered rows, which hold the CFA's rule as well as the registers'.
 *
 * @emits DW_CFA_remember_state DW_CFA_restore_state
 * @stack leaf after_an_epilogue main
 * @stack leaf nested main
 * @stack leaf under_an_expression main
 * @clean
 */
#include "cases.inc"

main_calls after_an_epilogue, nested, under_an_expression

/* The epilogue lies before the body, as that of an early exit does. */
begin_case after_an_epilogue
    save_register SAVED0, 2
    set_constant SAVED0, 0xdd00
    jump_to 2f
1:  .cfi_remember_state
    restore_register SAVED0, 2
    close_frame
    return_to_caller
2:  .cfi_restore_state
    call_to leaf
    jump_to 1b
end_function after_an_epilogue

/* Each level moves SP and saves one more register. */
.macro level register, deeper:vararg
    .cfi_remember_state
    .set frame_size, frame_size + 16
    add_constant STACK_POINTER, STACK_POINTER, -16
    top_offset frame_size
    save_register \register, (frame_size/WORD)
    set_constant \register, frame_size
    .ifnb \deeper
    level \deeper
    .endif
    call_to leaf
    load_word \register, STACK_POINTER, 0
    add_constant STACK_POINTER, STACK_POINTER, 16
    .set frame_size, frame_size - 16
    .cfi_restore_state
.endm

begin_case nested
    level SAVED0, SAVED1, SAVED2, FRAME_POINTER
    call_to leaf
end_case nested

/* What is restored is an expression, in place of a register and an offset; and then the reverse. */
begin_case under_an_expression
    .cfi_remember_state
    cfi_top_expression BREG(DWARF_STACK_POINTER, 48)
    .cfi_remember_state
    add_constant STACK_POINTER, STACK_POINTER, -16
    top_at STACK_POINTER, 64
    add_constant STACK_POINTER, STACK_POINTER, 16
    .cfi_restore_state
    call_to leaf
    .cfi_restore_state
end_case under_an_expression
