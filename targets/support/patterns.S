/* Stands between the start-up code and main, so that no two callee-saved registers hold the same value. */
#include "assembly.inc"

#ifdef FREESTANDING
#define MAIN main
#else
#define MAIN __real_main
#endif

#ifndef CALLEE_AREA
#define CALLEE_AREA 0
#endif
#ifndef BEFORE_MAIN
#define BEFORE_MAIN
#endif
#ifndef AFTER_MAIN
#define AFTER_MAIN
#endif

.macro fill_register register, slot
    set_constant \register, (0x7e570000+(\slot)*0x101)
.endm

function __wrap_main
    open_frame (FULL_FRAME+CALLEE_AREA)
    for_each_saved save_register
    for_each_saved fill_register
    BEFORE_MAIN
    call_to MAIN
    AFTER_MAIN
    for_each_saved restore_register
    close_frame
    return_to_caller
end_function __wrap_main
