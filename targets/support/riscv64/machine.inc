#define WORD 8
#define ENTRY_CFA_OFFSET 0

#define STACK_POINTER sp
#define FRAME_POINTER s0
#define LINK_REGISTER ra
#define RESULT a0
#define SCRATCH0 t1
#define SCRATCH1 t2
#define SAVED0 s1
#define SAVED1 s2
#define SAVED2 s3
#define SAVED_REGISTERS s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11

#define DWARF_STACK_POINTER 2
#define DWARF_FRAME_POINTER 8
#define DWARF_RETURN_ADDRESS 1
#define DWARF_SCRATCH0 6
#define DWARF_SCRATCH1 7
#define DWARF_SAVED0 9
#define DWARF_SAVED1 18
#define DWARF_SAVED2 19

/* The linker makes compiled code address its data through gp. */
#define START_UP lla gp, __global_pointer$

/* With relaxation the linker would also shorten code whose CFI is written by hand. */
    .option norelax

.macro copy_register to, from
    mv \to, \from
.endm

.macro set_constant to, value
    li \to, \value
.endm

.macro add_constant to, from, value
    addi \to, \from, \value
.endm

.macro align_down to, from, alignment
    andi \to, \from, -(\alignment)
.endm

.macro load_word to, base, offset
    ld \to, (\offset)(\base)
.endm

.macro store_word from, base, offset
    sd \from, (\offset)(\base)
.endm

.macro address_of to, symbol
    lla \to, \symbol
.endm

.macro call_to symbol
    jal \symbol
.endm

.macro call_register register
    jalr \register
.endm

.macro jump_to label
    j \label
.endm

.macro jump_register register
    jr \register
.endm

.macro jump_if_different first, second, label
    bne \first, \second, \label
.endm

.macro jump_if_nonzero register, label
    bnez \register, \label
.endm

.macro return_to_caller
    ret
.endm

.macro enter_kernel number
    li a7, \number
    ecall
.endm

.macro exit_with_result
    enter_kernel 94
.endm

.macro system_call_body
    mv a7, a0
    mv a0, a1
    mv a1, a2
    mv a2, a3
    mv a3, a4
    ecall
    ret
.endm
