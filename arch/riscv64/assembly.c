#include "arch/assembly.h"

const struct assembly assembly_riscv64 = {
    .registers = "ra/x1 sp/x2 gp/x3 tp/x4 t0/x5 t1/x6 t2/x7 s0/x8/fp s1/x9 a0/x10 a1/x11 a2/x12 a3/x13 "
                 "a4/x14 a5/x15 a6/x16 a7/x17 s2/x18 s3/x19 s4/x20 s5/x21 s6/x22 s7/x23 s8/x24 s9/x25 "
                 "s10/x26 s11/x27 t3/x28 t4/x29 t5/x30 t6/x31 pc",
    .stack_pointer = "sp",
    .program_counter = "pc",
    .return_address = "ra",
    .perf_prefix = "PERF_REG_RISCV_",
    .libunwind_prefix = "UNW_RISCV_",
    .set = "li {r}, {n}",
    .add = "addi {r}, {base}, {n}",
    .load = "ld {r}, {n}({base})",
    .store = "sd {r}, {n}({base})",
    .call = "jal",
    .ret = "ret",
    .exit = "li a7, 94; li a0, 0; ecall",
    .overwrite = "^(?!s[bhwd] |b(eq|ne|lt|ge|gt|le)|j)\\S+ +s{tail},",
};
