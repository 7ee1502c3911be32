/* Code for the architecture of unlike.h. It is never run. */
    .macro function name
    .globl \name
\name:
    .cfi_startproc simple
    .cfi_return_column 65
    .cfi_def_cfa sp, 160
    .endm

function _start                 /* 0x400800 */
    .cfi_undefined 65
    bl middle
    brk #0
    .cfi_endproc

function middle                 /* 0x400808 */
    stp x19, x30, [sp, #48]
    .cfi_offset x19, -112
    .cfi_offset 65, -104
    sub sp, sp, #192
    .cfi_def_cfa_offset 352
    bl leaf
    brk #0
    .cfi_endproc

    nop                         /* no table covers this */

function leaf                   /* 0x40081c */
    brk #0
    .cfi_endproc
