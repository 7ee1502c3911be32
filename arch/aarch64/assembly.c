#include "arch/assembly.h"

const struct assembly assembly_aarch64 = {
    .registers = "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 "
                 "x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29/fp x30/lr sp pc",
    .stack_pointer = "sp",
    .program_counter = "pc",
    .return_address = "x30",
    .perf_prefix = "PERF_REG_ARM64_",
    .libunwind_prefix = "UNW_AARCH64_",
    .set = "mov {r}, #{n}",
    .add = "add {r}, {base}, #{n}",
    .load = "ldr {r}, [{base}, #{n}]",
    .store = "str {r}, [{base}, #{n}]",
    .call = "bl",
    .ret = "ret",
    .exit = "mov x8, #94; mov x0, #0; svc #0",
    .overwrite =
        "^(?!st|cmp|cmn|ccm|tst|cb|tb|br|blr|ret|prfm)\\S+ +[xw]{tail}\\b|^ld\\w*p\\w* +\\w+, [xw]{tail},",
};
