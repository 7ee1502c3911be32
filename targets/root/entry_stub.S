/*
 * An entry stub that marks the end of the stack with an undefined return address, and one whose CFI says that its
 * caller is itself. An unwinder must not list that frame again and again.
 *
 * @variants undefined repeating
 * @runtime own-start
 * @record --from _start --all-stacks
 * @emits[undefined] DW_CFA_undefined
 * @emits[repeating] DW_CFA_same_value
 * @stack main __wrap_main _start <end>
 * @recovers
 */
#include "assembly.inc"

function _start
#ifdef VARIANT_REPEATING
    top_at STACK_POINTER, 0
    .cfi_same_value DWARF_RETURN_ADDRESS
#else
    .cfi_undefined DWARF_RETURN_ADDRESS
#endif
    call_to __wrap_main
    exit_with_result
end_function _start

function main
    set_constant RESULT, 0
    return_to_caller
end_function main
