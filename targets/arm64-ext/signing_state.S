/*
 * Whether the return address is signed is part of a row: it is toggled, remembered and restored.
 *
 * @architectures aarch64
 * @shows readelf --debug-dump=frames "DW_CFA_(GNU_window_save|AARCH64_negate_ra_state)"
 * @stack leaf after_an_epilogue main
 * @stack leaf signs_twice main
 * @stack leaf combined_return main
 * @clean
 */
#include "../rules/cases.inc"

    .arch armv8.3-a

main_calls after_an_epilogue, signs_twice, combined_return

.macro sign
    paciasp
    .cfi_negate_ra_state
.endm

.macro authenticate
    autiasp
    .cfi_negate_ra_state
.endm

function after_an_epilogue
    sign
    open_frame 16
    b 2f
1:  .cfi_remember_state
    close_frame
    authenticate
    ret
2:  .cfi_restore_state
    bl leaf
    b 1b
end_function after_an_epilogue

function signs_twice
    sign
    authenticate
    sign
    open_frame 32
    bl leaf
    close_frame
    authenticate
    ret
end_function signs_twice

/* The address is still signed at the return instruction. */
function combined_return
    sign
    open_frame 48
    bl leaf
    close_frame
    retaa
end_function combined_return
