#define WORD 8
#define ENTRY_CFA_OFFSET 0

#define STACK_POINTER sp
#define FRAME_POINTER x29
#define LINK_REGISTER x30
#define RESULT x0
#define SCRATCH0 x9
#define SCRATCH1 x10
#define SAVED0 x19
#define SAVED1 x20
#define SAVED2 x21
#define SAVED_REGISTERS x19, x20, x21, x22, x23, x24, x25, x26, x27, x28

#define DWARF_STACK_POINTER 31
#define DWARF_FRAME_POINTER 29
#define DWARF_RETURN_ADDRESS 30
#define DWARF_SCRATCH0 9
#define DWARF_SCRATCH1 10
#define DWARF_SAVED0 19
#define DWARF_SAVED1 20
#define DWARF_SAVED2 21

.macro copy_register to, from
    mov \to, \from
.endm

.macro set_constant to, value
    movz \to, #((\value) & 0xffff)
    .if (\value) >> 16
    movk \to, #((\value) >> 16), lsl #16
    .endif
.endm

.macro add_constant to, from, value
    .if (\value) < 0
    sub \to, \from, #-(\value)
    .else
    add \to, \from, #(\value)
    .endif
.endm

.macro align_down to, from, alignment
    and \to, \from, #-(\alignment)
.endm

.macro load_word to, base, offset
    ldr \to, [\base, #(\offset)]
.endm

.macro store_word from, base, offset
    str \from, [\base, #(\offset)]
.endm

.macro address_of to, symbol
    adrp \to, \symbol
    add \to, \to, :lo12:\symbol
.endm

.macro call_to symbol
    bl \symbol
.endm

.macro call_register register
    blr \register
.endm

.macro jump_to label
    b \label
.endm

.macro jump_register register
    br \register
.endm

.macro jump_if_different first, second, label
    cmp \first, \second
    b.ne \label
.endm

.macro jump_if_nonzero register, label
    cbnz \register, \label
.endm

.macro return_to_caller
    ret
.endm

.macro enter_kernel number
    mov x8, #(\number)
    svc #0
.endm

.macro exit_with_result
    enter_kernel 94
.endm

.macro system_call_body
    mov x8, x0
    mov x0, x1
    mov x1, x2
    mov x2, x3
    mov x3, x4
    svc #0
    ret
.endm
