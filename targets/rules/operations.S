/*
 * Each operation that a CFI expression may use, in a function of its name. Every expression here computes the
 * size of the frame, 48, and gives another number if the operation's sign or operand order is mistaken.
 *
 * @architectures i386 x86_64 aarch64
 * @emits DW_OP_lit0 DW_OP_lit31 DW_OP_const1u DW_OP_const1s DW_OP_const2u DW_OP_const2s DW_OP_const4u
 * @emits DW_OP_const4s DW_OP_const8u DW_OP_const8s DW_OP_constu DW_OP_consts DW_OP_dup DW_OP_drop DW_OP_over
 * @emits DW_OP_pick DW_OP_swap DW_OP_rot DW_OP_abs DW_OP_and DW_OP_div DW_OP_minus DW_OP_mod DW_OP_mul
 * @emits DW_OP_neg DW_OP_not DW_OP_or DW_OP_plus DW_OP_plus_uconst DW_OP_shl DW_OP_shr DW_OP_shra DW_OP_xor
 * @emits DW_OP_eq DW_OP_ne DW_OP_lt DW_OP_le DW_OP_gt DW_OP_ge DW_OP_skip DW_OP_bra DW_OP_nop DW_OP_bregx
 * @emits DW_OP_deref DW_OP_deref_size
 * @reaches op_lit op_rot op_ge op_loop op_deref_size
 * @clean
 */
#include "cases.inc"

#define U8(value) DW_OP_const1u, (value)
#define SP(offset) BREG(DWARF_STACK_POINTER, offset)
/* Adds a small negative number without using a signed constant. */
#define LESS(value) LIT(value), DW_OP_minus

main_calls op_lit, op_const1u, op_const1s, op_const2u, op_const2s, op_const4u, op_const4s, op_const8u, \
    op_const8s, op_constu, op_consts, op_dup, op_drop, op_over, op_pick, op_swap, op_rot, op_abs, op_and, \
    op_div, op_minus, op_mod, op_mul, op_neg, op_not, op_or, op_plus_uconst, op_shl, op_shr, op_shra, op_xor, \
    op_eq, op_ne, op_lt, op_le, op_gt, op_ge, op_skip, op_bra, op_loop, op_nop, op_breg, op_bregx, op_deref, \
    op_deref_size

.macro call_with_size bytes:vararg
    cfi_cfa_expression SP(0), \bytes, DW_OP_plus
    call_to leaf
    .cfi_def_cfa STACK_POINTER, 48
.endm

.macro operation name, bytes:vararg
begin_case op_\name
    call_with_size \bytes
end_case op_\name
.endm

/* Adds and subtracts the literals in pairs, which makes 16. */
#define PAIR(low) LIT(low+1), DW_OP_plus, LESS(low)
#define PAIRS(low) PAIR(low), PAIR(low+2), PAIR(low+4), PAIR(low+6)
operation lit, U8(32), PAIRS(0), PAIRS(8), PAIRS(16), PAIRS(24)

operation const1u, DW_OP_const1u, 0xc0, LIT(2), DW_OP_shr
operation const1s, LIT(8), DW_OP_const1s, 0xd8, DW_OP_minus
operation const2u, DW_OP_const2u, 0x00, 0xc0, LIT(10), DW_OP_shr
operation const2s, LIT(8), DW_OP_const2s, 0xd8, 0xff, DW_OP_minus
operation const4u, DW_OP_const4u, 0x00, 0x00, 0x00, 0xc0, LIT(26), DW_OP_shr
operation const4s, LIT(8), DW_OP_const4s, 0xd8, 0xff, 0xff, 0xff, DW_OP_minus
operation const8u, DW_OP_const8u, 0x30, 0, 0, 0, 0, 0, 0, 0
operation const8s, LIT(8), DW_OP_const8s, 0xd8, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, DW_OP_minus
operation constu, DW_OP_constu, 0x80, 0x60, LIT(8), DW_OP_shr
operation consts, LIT(8), DW_OP_consts, SLEB(-40), DW_OP_minus

operation dup, LIT(24), DW_OP_dup, DW_OP_plus
operation drop, U8(48), LIT(7), DW_OP_drop
operation over, LIT(20), LIT(8), DW_OP_over, DW_OP_plus, DW_OP_plus
operation pick, LIT(20), LIT(5), LIT(3), DW_OP_pick, 2, DW_OP_plus, DW_OP_plus, DW_OP_plus
operation swap, LIT(8), U8(56), DW_OP_swap, DW_OP_minus
/* 10 2 6 becomes 6 10 2. */
operation rot, LIT(10), LIT(2), LIT(6), DW_OP_rot, DW_OP_minus, DW_OP_mul

operation abs, LIT(0), LESS(30), DW_OP_abs, LIT(18), DW_OP_abs, DW_OP_plus
operation and, U8(0x3c), U8(0xf1), DW_OP_and
/* Signed, and towards zero: -97 / -2. */
operation div, LIT(0), U8(97), DW_OP_minus, LIT(0), LESS(2), DW_OP_div
operation minus, U8(56), LIT(8), DW_OP_minus
operation mod, U8(148), U8(50), DW_OP_mod
operation mul, LIT(6), LIT(8), DW_OP_mul
operation neg, U8(56), LIT(8), DW_OP_neg, DW_OP_plus
operation not, U8(56), LIT(7), DW_OP_not, DW_OP_plus
operation or, U8(0x30), LIT(0x10), DW_OP_or
operation plus_uconst, LIT(0), LESS(24), DW_OP_plus_uconst, 72
operation shl, LIT(3), LIT(4), DW_OP_shl
/* The top two bits of -1, at the architecture's word size, are 3. */
operation shr, LIT(0), LESS(1), U8(8*WORD-2), DW_OP_shr, DW_OP_plus_uconst, 45
operation shra, U8(56), LIT(0), LESS(31), LIT(2), DW_OP_shra, DW_OP_plus
operation xor, U8(0x3c), LIT(0x0c), DW_OP_xor

/* Comparisons are signed. The results for (-1, 1), (1, 1) and (1, -1) are the bits of `outcomes`. */
.macro comparison name, opcode, outcomes
operation \name, LIT(0), LESS(1), LIT(1), \opcode, LIT(2), DW_OP_shl, \
    LIT(1), LIT(1), \opcode, LIT(1), DW_OP_shl, DW_OP_plus, \
    LIT(1), LIT(0), LESS(1), \opcode, DW_OP_plus, DW_OP_plus_uconst, (48-\outcomes)
.endm

comparison eq, DW_OP_eq, 0b010
comparison ne, DW_OP_ne, 0b101
comparison lt, DW_OP_lt, 0b100
comparison le, DW_OP_le, 0b110
comparison gt, DW_OP_gt, 0b001
comparison ge, DW_OP_ge, 0b011

operation skip, U8(48), DW_OP_skip, 1, 0, DW_OP_not
/* One branch is taken and one is not. */
operation bra, U8(40), LIT(2), DW_OP_bra, 1, 0, DW_OP_not, LIT(0), DW_OP_bra, 2, 0, DW_OP_plus_uconst, 8
/* Adds 16 three times, with a branch backwards. */
operation loop, LIT(0), LIT(3), DW_OP_swap, DW_OP_plus_uconst, 16, DW_OP_swap, LESS(1), DW_OP_dup, \
    DW_OP_bra, 0xf6, 0xff, DW_OP_drop
operation nop, U8(48), DW_OP_nop

operation breg, SP(8), SP(-40), DW_OP_minus
operation bregx, SP(8), DW_OP_bregx, DWARF_STACK_POINTER, SLEB(-40), DW_OP_minus

begin_case op_deref
    set_constant SCRATCH0, 48
    store_word SCRATCH0, STACK_POINTER, 8
    call_with_size SP(8), DW_OP_deref
end_case op_deref

/* One byte and two bytes, each extended with zeros: 0x90f0 / 0x100 is 0x90, and 0xf0 - 0x90 is twice 48. */
begin_case op_deref_size
    set_constant SCRATCH0, 0x777790f0
    store_word SCRATCH0, STACK_POINTER, 8
    call_with_size SP(8), DW_OP_deref_size, 1, SP(8), DW_OP_deref_size, 2, LIT(8), DW_OP_shr, DW_OP_minus, \
        LIT(1), DW_OP_shr
end_case op_deref_size
