/* All the runtime that a freestanding target has. A target may bring its own _start. */
#include "assembly.inc"

#ifndef OWN_START
function _start
    .cfi_undefined DWARF_RETURN_ADDRESS
#ifdef START_UP
    START_UP
#endif
    set_constant FRAME_POINTER, 0
    call_to __wrap_main
    exit_with_result
end_function _start
#endif

#ifdef __arm__
/* EHABI entries name these personality routines. Without exceptions none is called. */
    .irp number, 0, 1, 2
    .weak __aeabi_unwind_cpp_pr\number
    .set __aeabi_unwind_cpp_pr\number, 0
    .endr
#endif

function system_call
    system_call_body
end_function system_call
