/*
 * The CFA is in a callee-saved register, one function for each. The first callee leaves the register alone
 * and has no rule for it, so the ABI's default must carry it up. The second saves and overwrites it.
 *
 * @stack leaf cfa_in_saved_2 every_register main
 * @stack leaf overwrites_all cfa_in_saved_2 every_register main
 * @reaches cfa_in_saved_3 cfa_in_saved_4 cfa_in_saved_5
 * @clean
 */
#include "cases.inc"

main_calls every_register

/* The functions are numbered as for_each_saved numbers its slots: 2 is the frame pointer. */
.macro with_slot_number operation, register, slot
    .irp number, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19
    .if \number == \slot
    \operation \register, cfa_in_saved_\number
    .endif
    .endr
.endm

.macro define_named register, name
begin_case \name
    save_register \register, 2
    copy_register \register, STACK_POINTER
    .cfi_def_cfa_register \register
    add_constant STACK_POINTER, STACK_POINTER, -32
    call_to leaf
    call_to overwrites_all
    copy_register STACK_POINTER, \register
    .cfi_def_cfa_register STACK_POINTER
    restore_register \register, 2
end_case \name
.endm

.macro call_named register, name
    call_to \name
.endm

.macro define_case register, slot
    with_slot_number define_named, \register, \slot
.endm

.macro call_case register, slot
    with_slot_number call_named, \register, \slot
.endm

.macro overwrite register, slot
    set_constant \register, (0xdd00+(\slot))
.endm

for_each_saved define_case

begin_case every_register
    for_each_saved call_case
end_case every_register

function overwrites_all
    open_frame FULL_FRAME
    for_each_saved save_register
    for_each_saved overwrite
    call_to leaf
    for_each_saved restore_register
end_case overwrites_all
