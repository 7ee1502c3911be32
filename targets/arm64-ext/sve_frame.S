/*
 * A frame that holds SVE vectors, whose CFA depends on VG, the vector length in units of 64 bits. The same
 * instructions run at 256 and then at 512 bits, so a row that is kept with the length worked in shows.
 * The program fails unless it gets both lengths.
 *
 * @architectures aarch64
 * @record --cpu max,sme=off
 * @shows readelf --debug-dump=frames "DW_OP_bregx: 46"
 * @stack leaf holds_vectors at_length main
 * @clean
 */
#include <asm/unistd.h>

#include "../rules/cases.inc"

#define PR_SVE_SET_VL 50
#define DWARF_VG 46
#define DWARF_D8 72
#define VG DW_OP_bregx, DWARF_VG, 0

    .arch armv8.2-a+sve

main_calls at_256_bits, at_512_bits

function at_256_bits
    mov x1, #32
    b at_length
end_function at_256_bits

function at_512_bits
    mov x1, #64
    b at_length
end_function at_512_bits

/* x1 is the length in bytes. */
begin_case at_length
    mov x0, #PR_SVE_SET_VL
    enter_kernel __NR_prctl
    rdvl x0, #1
    cmp x0, x1
    b.ne 1f
    bl holds_vectors
    close_frame
    ret
1:  exit_with_result
end_function at_length

begin_case holds_vectors
    addvl sp, sp, #-3
    cfi_cfa_expression BREG(DWARF_STACK_POINTER, 48), VG, LIT(24), DW_OP_mul, DW_OP_plus
    str z8, [sp]
    cfi_expression DWARF_D8, VG, LIT(24), DW_OP_mul, DW_OP_minus, DW_OP_const1u, 48, DW_OP_minus
    bl leaf
    addvl sp, sp, #3
    .cfi_def_cfa sp, 48
    .cfi_restore d8
end_case holds_vectors
