/*
 * A call that does not return is its function's last instruction, so the return address is the first byte of
 * whatever follows: a function with another frame size, or code without CFI.
 *
 * @stack exits before_no_cfi before_a_function main
 * @shows objdump --disassemble "(call|bl|jal|brasl).*<before_no_cfi>\n\n\w+ <follower>:"
 * @shows objdump --disassemble "(call|bl|jal|brasl).*<exits>\n\n\w+ <without_cfi>:"
 * @clean
 */
#include "../rules/cases.inc"

main_calls follower, before_a_function

begin_case before_a_function
    call_to before_no_cfi
end_function before_a_function

function follower
    open_frame 96
end_case follower

begin_case before_no_cfi
    call_to exits
end_function before_no_cfi

function_without_cfi without_cfi
    return_to_caller
end_function_without_cfi without_cfi

/* On i386 the exit status goes in SAVED0, and on arm the number of the call. */
begin_case exits
    save_register SAVED0, 2
    set_constant RESULT, 0
    exit_with_result
end_function exits
