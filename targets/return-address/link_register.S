/*
 * The return address is still in x30, for which such a row has no rule.
 *
 * @architectures aarch64
 * @stack leaf late_save main
 * @stack leaf_with_frame main
 * @stack same_sp keeps_link_in_x19 lends_x19 main
 * @clean
 */
#include "../rules/cases.inc"

main_calls leaf_with_frame, late_save, lends_x19

/* It saves x29 and points it at something else, so only x30 leads to the caller. */
function leaf_with_frame
    str x29, [sp, #-32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    mov x29, sp
    ldr x29, [sp], #32
    .cfi_restore x29
    .cfi_def_cfa_offset 0
    ret
end_function leaf_with_frame

/* Shrink-wrapped: x30 is saved only around the call, and serves as a scratch register meanwhile. */
function late_save
    sub sp, sp, #32
    .cfi_def_cfa_offset 32
    str x30, [sp, #8]
    .cfi_offset x30, -24
    mov x30, #0xdead
    bl leaf
    ldr x30, [sp, #8]
    .cfi_restore x30
    str xzr, [sp, #8]
    add sp, sp, #32
    .cfi_def_cfa_offset 0
    ret
end_function late_save

/* Three frames in a row have one SP, which a check for progress must allow. */
begin_case lends_x19
    save_register x19, 2
    bl keeps_link_in_x19
    restore_register x19, 2
end_case lends_x19

/* By agreement with its one caller, it does not preserve x19. */
function keeps_link_in_x19
    .cfi_undefined x19
    mov x19, x30
    .cfi_register x30, x19
    bl same_sp
    mov x30, x19
    .cfi_restore x30
    ret
end_function keeps_link_in_x19

function same_sp
    ret
end_function same_sp
