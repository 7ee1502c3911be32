/* main calls outer, which calls leaf. For the targets that differ only in where the CFI is kept. */
#include "../../rules/cases.inc"

main_calls outer

/* The linker puts this section first, so the FDEs are not in the order of their addresses. */
    .section .text.unlikely, "ax"

begin_case outer
    save_register SAVED0, 2
    set_constant SAVED0, 0xdd00
    call_to leaf
    restore_register SAVED0, 2
end_case outer
