/*
 * A function with one caller gives its return address as a constant.
 *
 * @emits DW_OP_addr
 * @stack leaf op_addr only_caller main
 * @clean
 */
#include "cases.inc"

main_calls only_caller

begin_case only_caller
    call_to op_addr
.Lonly_return_address:
end_case only_caller

begin_case op_addr
    .cfi_remember_state
    .cfi_val_encoded_addr DWARF_RETURN_ADDRESS, DW_EH_PE_absptr, .Lonly_return_address
    call_to leaf
    .cfi_restore_state
end_case op_addr
