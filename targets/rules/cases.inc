/* For a target that is a list of small functions, each of which shows one thing under its own name. */
#include "assembly.inc"
#include "dwarf.inc"

/* The assembler's data alignment factor on i386, x86_64 and aarch64. Targets that need it name these. */
#define DATA_ALIGNMENT (-WORD)
/* A signed LEB128 of one byte, for -64 to 63. */
#define SLEB(value) ((value)&0x7f)
#define LIT(value) (DW_OP_lit0+(value))
#define BREG(number, offset) (DW_OP_breg0+(number)), SLEB(offset)

/* Defines `main`, which calls these functions in turn, and `leaf`, which touches no register. */
.macro main_calls functions:vararg
function main
    open_frame 64
    .irp callee, \functions
    call_to \callee
    .endr
    set_constant RESULT, 0
    close_frame
    return_to_caller
end_function main

function leaf
    return_to_caller
end_function leaf
.endm

/* A function with a frame of 48 bytes. */
.macro begin_case name
function \name
    open_frame 48
.endm

.macro end_case name
    close_frame
    return_to_caller
end_function \name
.endm

/* Emits the bytes of an expression with their count before them. */
.macro cfi_block bytes:vararg
    .set block_size, 0
    .irp byte, \bytes
    .set block_size, block_size + 1
    .endr
    .cfi_escape block_size, \bytes
.endm

.macro cfi_cfa_expression bytes:vararg
    .cfi_escape DW_CFA_def_cfa_expression
    cfi_block \bytes
.endm

/* The bytes give the frame's top. */
.macro cfi_top_expression bytes:vararg
    .if CFA_BIAS
    cfi_cfa_expression \bytes, DW_OP_const1u, CFA_BIAS, DW_OP_plus
    .else
    cfi_cfa_expression \bytes
    .endif
.endm

.macro cfi_expression column, bytes:vararg
    .cfi_escape DW_CFA_expression, \column
    cfi_block \bytes
.endm

.macro cfi_val_expression column, bytes:vararg
    .cfi_escape DW_CFA_val_expression, \column
    cfi_block \bytes
.endm
