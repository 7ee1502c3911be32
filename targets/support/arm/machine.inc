/* Portable assembly is ARM code. Compilers make Thumb code, so every C target also interworks. */
#define WORD 4
#define ENTRY_CFA_OFFSET 0

#define STACK_POINTER sp
#define FRAME_POINTER r11
#define LINK_REGISTER lr
#define RESULT r0
#define SCRATCH0 r2
#define SCRATCH1 r3
#define SAVED0 r7
#define SAVED1 r8
#define SAVED2 r9
#define SAVED_REGISTERS r4, r5, r6, r7, r8, r9, r10

#define DWARF_STACK_POINTER 13
#define DWARF_FRAME_POINTER 11
#define DWARF_RETURN_ADDRESS 14
#define DWARF_SCRATCH0 2
#define DWARF_SCRATCH1 3
#define DWARF_SAVED0 7
#define DWARF_SAVED1 8
#define DWARF_SAVED2 9

    .syntax unified
    .arm

.macro copy_register to, from
    mov \to, \from
.endm

.macro set_constant to, value
    movw \to, #((\value) & 0xffff)
    .if (\value) >> 16
    movt \to, #((\value) >> 16)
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
    bic \to, \from, #((\alignment) - 1)
.endm

.macro load_word to, base, offset
    ldr \to, [\base, #(\offset)]
.endm

.macro store_word from, base, offset
    str \from, [\base, #(\offset)]
.endm

.macro address_of to, symbol
    movw \to, #:lower16:(\symbol - (.Laddress\@ + 8))
    movt \to, #:upper16:(\symbol - (.Laddress\@ + 8))
.Laddress\@:
    add \to, pc, \to
.endm

.macro call_to symbol
    bl \symbol
.endm

.macro call_register register
    blx \register
.endm

.macro jump_to label
    b \label
.endm

.macro jump_register register
    bx \register
.endm

.macro jump_if_different first, second, label
    cmp \first, \second
    bne \label
.endm

.macro jump_if_nonzero register, label
    cmp \register, #0
    bne \label
.endm

.macro return_to_caller
    bx lr
.endm

.macro enter_kernel number
    mov r7, #(\number)
    svc #0
.endm

.macro exit_with_result
    enter_kernel 248
.endm

.macro system_call_body
    open_frame 16
    save_register r7, 2
    mov r7, r0
    mov r0, r1
    mov r1, r2
    mov r2, r3
    ldr r3, [sp, #16]
    svc #0
    restore_register r7, 2
    close_frame
    bx lr
.endm
