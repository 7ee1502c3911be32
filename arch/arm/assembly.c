#include "arch/assembly.h"

const struct assembly assembly_arm = {
    .registers = "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9/sb r10/sl r11/fp r12/ip sp/r13 lr/r14 pc/r15",
    .stack_pointer = "sp",
    .program_counter = "pc",
    .return_address = "lr",
    .perf_prefix = "PERF_REG_ARM_",
    .libunwind_prefix = "UNW_ARM_",
    .preamble = ".syntax unified\n.arm",
    .set = "movw {r}, #{n}",
    .add = "add {r}, {base}, #{n}",
    .load = "ldr {r}, [{base}, #{n}]",
    .store = "str {r}, [{base}, #{n}]",
    .call = "bl",
    .ret = "bx lr",
    .exit = "mov r7, #248; mov r0, #0; svc #0",
    .overwrite = "^(?!st|v?push|cm[pn]|tst|teq|cb|bl?x|ldm|vst|vldm)\\S+ +{r},",
};
