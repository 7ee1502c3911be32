/* The instructions that i386 and x86_64 spell alike. */

.macro copy_register to, from
    mov \from, \to
.endm

.macro set_constant to, value
    mov $(\value), \to
.endm

.macro add_constant to, from, value
    lea (\value)(\from), \to
.endm

.macro align_down to, from, alignment
    mov \from, \to
    and $-(\alignment), \to
.endm

.macro load_word to, base, offset
    mov (\offset)(\base), \to
.endm

.macro store_word from, base, offset
    mov \from, (\offset)(\base)
.endm

.macro call_to symbol
    call \symbol
.endm

.macro call_register register
    call *\register
.endm

.macro jump_to label
    jmp \label
.endm

.macro jump_register register
    jmp *\register
.endm

.macro jump_if_different first, second, label
    cmp \first, \second
    jne \label
.endm

.macro jump_if_nonzero register, label
    test \register, \register
    jnz \label
.endm

.macro return_to_caller
    ret
.endm
