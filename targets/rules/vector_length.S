/*
 * A frame that holds RISC-V vectors, whose CFA depends on VLENB, the length of a vector in bytes.
 *
 * @architectures riscv64
 * @variants 128 512
 * @flags -march=rv64gcv
 * @record[128] --cpu rv64,v=true,vlen=128,vext_spec=v1.0
 * @record[512] --cpu rv64,v=true,vlen=512,vext_spec=v1.0
 * @shows readelf --debug-dump=frames "DW_OP_bregx: 7202"
 * @stack leaf holds_vectors main
 * @clean
 */
#include "cases.inc"

/* Its number is 7202, in LEB128. */
#define VLENB DW_OP_bregx, 0xa2, 0x38, 0

main_calls holds_vectors

begin_case holds_vectors
    csrr t0, vlenb
    slli t0, t0, 1
    sub sp, sp, t0
    cfi_cfa_expression BREG(DWARF_STACK_POINTER, 48), VLENB, LIT(2), DW_OP_mul, DW_OP_plus
    vs1r.v v1, (sp)
    call_to leaf
    csrr t0, vlenb
    slli t0, t0, 1
    add sp, sp, t0
    .cfi_def_cfa sp, 48
end_case holds_vectors
