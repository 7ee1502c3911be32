/* Functions that have an EHABI entry and no DWARF. */
.macro ehabi_function name, mode=thumb
    .\mode
    .balign 4
    function_without_cfi \name
    .fnstart
.endm

.macro end_ehabi_function name
    .fnend
    end_function_without_cfi \name
    .arm
    .balign 4
.endm
