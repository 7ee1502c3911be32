#define WORD 8
#define ENTRY_CFA_OFFSET 0
#define CFA_BIAS 160
#define CALLEE_AREA 176

#define STACK_POINTER %r15
#define FRAME_POINTER %r11
#define LINK_REGISTER %r14
#define RESULT %r2
#define SCRATCH0 %r3
#define SCRATCH1 %r4
#define SAVED0 %r7
#define SAVED1 %r8
#define SAVED2 %r9
#define SAVED_REGISTERS %r6, %r7, %r8, %r9, %r10, %r12, %r13

#define DWARF_STACK_POINTER 15
#define DWARF_FRAME_POINTER 11
#define DWARF_RETURN_ADDRESS 14
#define DWARF_SCRATCH0 3
#define DWARF_SCRATCH1 4
#define DWARF_SAVED0 7
#define DWARF_SAVED1 8
#define DWARF_SAVED2 9

/* The kernel leaves no room above SP for the first callee. */
#define START_UP lay %r15, -160(%r15)
/* DW_CFA_val_expression r15: the CFA less 160. libunwind 1.6 lacks DW_CFA_val_offset. */
#define STACK_POINTER_RULE .cfi_escape 0x16, 15, 3, 0x08, 160, 0x1c
#define BEFORE_MAIN for_each_saved_float fill_float
#define AFTER_MAIN for_each_saved_float restore_float

/* They take slots 11 to 18. binutils 2.40 gives their names the wrong DWARF numbers. */
.macro for_each_saved_float operation
    \operation %f8, 11, 24
    \operation %f9, 12, 28
    \operation %f10, 13, 25
    \operation %f11, 14, 29
    \operation %f12, 15, 26
    \operation %f13, 16, 30
    \operation %f14, 17, 27
    \operation %f15, 18, 31
.endm

.macro fill_float register, slot, column
    std \register, (frame_size-\slot*WORD)(%r15)
    saved_at \column, (-\slot*WORD)
    fill_register %r1, \slot
    ldgr \register, %r1
.endm

.macro restore_float register, slot, column
    ld \register, (frame_size-\slot*WORD)(%r15)
    .cfi_restore \column
.endm

.macro copy_register to, from
    lgr \to, \from
.endm

.macro set_constant to, value
    lgfi \to, \value
.endm

.macro add_constant to, from, value
    lay \to, (\value)(\from)
.endm

.macro align_down to, from, alignment
    lghi %r0, -(\alignment)
    ngr %r0, \from
    lgr \to, %r0
.endm

.macro load_word to, base, offset
    lg \to, (\offset)(\base)
.endm

.macro store_word from, base, offset
    stg \from, (\offset)(\base)
.endm

.macro address_of to, symbol
    larl \to, \symbol
.endm

.macro call_to symbol
    brasl %r14, \symbol
.endm

.macro call_register register
    basr %r14, \register
.endm

.macro jump_to label
    jg \label
.endm

.macro jump_register register
    br \register
.endm

.macro jump_if_different first, second, label
    cgr \first, \second
    jne \label
.endm

.macro jump_if_nonzero register, label
    cghi \register, 0
    jne \label
.endm

.macro return_to_caller
    br %r14
.endm

.macro enter_kernel number
    svc \number
.endm

.macro exit_with_result
    enter_kernel 248
.endm

.macro system_call_body
    lgr %r1, %r2
    lgr %r2, %r3
    lgr %r3, %r4
    lgr %r4, %r5
    lgr %r5, %r6
    svc 0
    br %r14
.endm
