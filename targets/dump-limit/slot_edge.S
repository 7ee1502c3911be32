/*
 * SP creeps down a word at a time, so that the end of the copied stack passes over every slot of the outer frames.
 * Each return address is the last word copied in one sample, and the first word missing in another.
 *
 * @variants 8k 16k 60k
 * @flags[8k] -DLIMIT=8192
 * @record[8k] --stack-size 8192
 * @flags[16k] -DLIMIT=16384
 * @record[16k] --stack-size 16384
 * @flags[60k] -DLIMIT=61440
 * @record[60k] --stack-size 61440
 * @cut-at-stack-size
 */
#include "assembly.inc"

/* More than the frames of main and its caller take. */
#define APPROACH 192

.macro move_stack_pointer bytes
    add_constant STACK_POINTER, STACK_POINTER, (\bytes)
    .cfi_adjust_cfa_offset -(\bytes)
.endm

function main
    open_frame 16
    .rept LIMIT / 1024 - 1
    move_stack_pointer -1024
    .endr
    move_stack_pointer (APPROACH-1024)
    .rept APPROACH / WORD + 2
    move_stack_pointer -WORD
    .endr
    move_stack_pointer (2*WORD)
    .rept LIMIT / 1024
    move_stack_pointer 1024
    .endr
    set_constant RESULT, 0
    close_frame
    return_to_caller
end_function main
