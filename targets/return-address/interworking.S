/*
 * Calls and returns between ARM and Thumb code, and those with a condition, each once taken and once not. A return
 * address in Thumb code has its lowest bit set. The last calls lie at the end of a page, where QEMU looks ahead.
 *
 * @architectures arm
 * @stack thumb_leaf arm_caller main
 * @stack leaf thumb_caller main
 * @stack leaf arm_conditions main
 * @stack thumb_leaf thumb_conditions main
 * @stack thumb_leaf at_page_end main
 * @clean
 */
#include "../rules/cases.inc"

main_calls arm_caller, thumb_caller, arm_conditions, thumb_conditions, at_page_end

.macro push_link
    push {r4, lr}
    .cfi_def_cfa_offset 8
    .cfi_offset r4, -8
    .cfi_offset lr, -4
.endm

function arm_caller
    push_link
    blx thumb_leaf
    address_of r4, thumb_leaf
    blx r4
    mov lr, pc
    bx r4
    pop {r4, pc}
end_function arm_caller

function arm_conditions
    push_link
    cmp r0, r0
    blne leaf
    bleq leaf
    bl arm_early_return
    popne {r4, pc}
    popeq {r4, pc}
end_function arm_conditions

function arm_early_return
    bxne lr
    bxeq lr
end_function arm_early_return

    .thumb

function thumb_leaf
    bx lr
end_function thumb_leaf

function thumb_caller
    push_link
    blx leaf
    bl changes_mode
    pop {r4, pc}
end_function thumb_caller

function thumb_conditions
    push_link
    cmp r0, r0
    it ne
    blne thumb_leaf
    it eq
    bleq thumb_leaf
    it ne
    popne {r4, pc}
    it eq
    popeq {r4, pc}
end_function thumb_conditions

/* As a linker's veneer does. */
    .balign 4
function changes_mode
    bx pc
    nop
    .arm
    b leaf
end_function changes_mode

    .thumb
    .balign 4096
    .skip 4096 - 8
function at_page_end
    push_link
    bl thumb_leaf
    bl thumb_leaf
    pop {r4, pc}
end_function at_page_end
