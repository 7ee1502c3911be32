#define WORD 8
#define ENTRY_CFA_OFFSET 0
#define FULL_FRAME 160
#define CALLEE_AREA 32

#define STACK_POINTER %r1
#define FRAME_POINTER %r31
#define LINK_REGISTER lr
#define RESULT %r3
#define SCRATCH0 %r9
#define SCRATCH1 %r10
#define SAVED0 %r14
#define SAVED1 %r15
#define SAVED2 %r16
#define SAVED_REGISTERS %r14, %r15, %r16, %r17, %r18, %r19, %r20, %r21, %r22, %r23, %r24, %r25, %r26, %r27, \
    %r28, %r29, %r30

#define DWARF_STACK_POINTER 1
#define DWARF_FRAME_POINTER 31
#define DWARF_RETURN_ADDRESS 65
#define DWARF_SCRATCH0 9
#define DWARF_SCRATCH1 10
#define DWARF_SAVED0 14
#define DWARF_SAVED1 15
#define DWARF_SAVED2 16

#define BEFORE_MAIN enter_compiled_code

    .abiversion 2

/* Compiled code counts on the back chain, and addresses its data through the TOC pointer. */
.macro enter_compiled_code
    addi %r0, %r1, frame_size
    std %r0, 0(%r1)
    bcl 20, 31, .Lown_address
.Lown_address:
    mflr %r2
    addis %r2, %r2, (.TOC. - .Lown_address)@ha
    addi %r2, %r2, (.TOC. - .Lown_address)@l
.endm

/* No ordinary instruction takes the link register, so these two go by way of r0. */
.macro write_register operation, to, operands:vararg
    .ifc \to, lr
    \operation %r0, \operands
    mtlr %r0
    .else
    \operation \to, \operands
    .endif
.endm

.macro store_word from, base, offset
    .ifc \from, lr
    mflr %r0
    std %r0, (\offset)(\base)
    .else
    std \from, (\offset)(\base)
    .endif
.endm

.macro copy_register to, from
    .ifc \from, lr
    mflr \to
    .else
    write_register mr, \to, \from
    .endif
.endm

.macro wide_constant to, value
    lis \to, (\value) >> 16
    ori \to, \to, (\value) & 0xffff
.endm

.macro set_constant to, value
    .if (\value) >> 15
    write_register wide_constant, \to, \value
    .else
    write_register li, \to, \value
    .endif
.endm

.macro add_constant to, from, value
    addi \to, \from, \value
.endm

.macro align_down to, from, alignment
    li %r0, -(\alignment)
    and \to, \from, %r0
.endm

.macro load_word to, base, offset
    write_register ld, \to, (\offset)(\base)
.endm

.macro address_by_toc to, symbol
    addis %r12, %r2, \symbol@toc@ha
    addi \to, %r12, \symbol@toc@l
.endm

.macro address_of to, symbol
    write_register address_by_toc, \to, \symbol
.endm

.macro call_to symbol
    bl \symbol
.endm

.macro call_register register
    mtctr \register
    bctrl
.endm

.macro jump_to label
    b \label
.endm

.macro jump_register register
    mtctr \register
    bctr
.endm

.macro jump_if_different first, second, label
    cmpd \first, \second
    bne \label
.endm

.macro jump_if_nonzero register, label
    cmpdi \register, 0
    bne \label
.endm

.macro return_to_caller
    blr
.endm

.macro enter_kernel number
    li %r0, \number
    sc
.endm

.macro exit_with_result
    enter_kernel 234
.endm

/* The kernel reports a failure in a condition bit, with a positive errno. */
.macro system_call_body
    mr %r0, %r3
    mr %r3, %r4
    mr %r4, %r5
    mr %r5, %r6
    mr %r6, %r7
    sc
    bnslr
    neg %r3, %r3
    blr
.endm
