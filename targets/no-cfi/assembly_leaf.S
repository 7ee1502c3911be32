/*
 * A hand-written leaf that has no CFI. One leaves the stack alone; the other saves a register on it.
 *
 * @variants frameless pushes
 * @stack leaf main
 * @lacks readelf --debug-dump=frames "(?s)( FDE .*){5}"
 * @recovers
 */
#include "assembly.inc"

function main
    open_frame 16
    call_to leaf
    set_constant RESULT, 0
    close_frame
    return_to_caller
end_function main

function_without_cfi leaf
#ifdef VARIANT_PUSHES
    add_constant STACK_POINTER, STACK_POINTER, -16
    store_word SAVED0, STACK_POINTER, 0
    set_constant SAVED0, 0x1eaf
    load_word SAVED0, STACK_POINTER, 0
    add_constant STACK_POINTER, STACK_POINTER, 16
#else
    set_constant SCRATCH0, 0x1eaf
#endif
    return_to_caller
end_function_without_cfi leaf
