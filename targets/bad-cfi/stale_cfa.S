/*
 * An epilogue leaves the CFA above its caller's. The caller's own row rests on the frame pointer and is right, but
 * GDB refuses a frame that lies below its callee's. That stop is the fault of the CFI.
 *
 * @architectures aarch64 arm ppc64le riscv64 s390x
 * @corpus no
 * @stack stale anchored main
 * @by gdb cause bad-cfi
 * @by gdb no-cause unwinder
 */
#include "../rules/cases.inc"

main_calls anchored

begin_case anchored
    save_register FRAME_POINTER, 2
    copy_register FRAME_POINTER, STACK_POINTER
    top_at FRAME_POINTER, 48
    call_to stale
    top_at STACK_POINTER, 48
    restore_register FRAME_POINTER, 2
end_case anchored

function stale
    add_constant STACK_POINTER, STACK_POINTER, -256
    top_offset 256
    add_constant STACK_POINTER, STACK_POINTER, 256
    return_to_caller
end_function stale
