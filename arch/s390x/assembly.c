#include "arch/assembly.h"

/*
 * Instructions take no floating-point register as an integer, nor r0 as a base. So these macros go by way of
 * r1, or of r2 if r1 is an operand, and keep that register in v16 meanwhile.
 */
static const char preamble[] =
    ".machine z13\n"
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
    ".macro from_r\\n to\nlgr \\to, \\n\n.endm\n.macro to_r\\n from\nlgr \\n, \\from\n.endm\n"
    ".macro from_f\\n to\nlgdr \\to, \\n\n.endm\n.macro to_f\\n from\nldgr \\n, \\from\n.endm\n.endr\n"
    /* The ABI numbers the even ones of each eight first. binutils 2.40 takes them in order. */
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
    ".set dwarf_f\\n, 16 + (\\n & 8) + (\\n & 1) * 4 + (\\n & 7) / 2\n.endr\n"
    ".macro borrow r, base\n.set spare, 1\n.irp n, \\r, \\base\n.ifc \\n, r1\n.set spare, 2\n.endif\n.endr\n"
    "vlvgg %v16, spare, 0\n.endm\n"
    ".macro give_back\nvlgvg spare, %v16, 0\n.endm\n"
    ".macro put r, n\nborrow \\r\nlghi spare, \\n\nto_\\r spare\ngive_back\n.endm\n"
    ".macro sum r, base, n\nborrow \\r, \\base\nfrom_\\base spare\naghi spare, \\n\nto_\\r "
    "spare\ngive_back\n.endm\n"
    ".macro fetch r, base, n\nborrow \\r\nlg spare, \\n(%\\base)\nto_\\r spare\ngive_back\n.endm\n"
    ".macro keep r, base, n\nborrow \\r\nfrom_\\r spare\nstg spare, \\n(%\\base)\ngive_back\n.endm";

/* In the case `saved`, a callee-saved register carries the caller's CFA. */
static const struct known_limit limits[] = {
    {"libunwind", "f\\d+", "cfa", "it reads a CFA's register with unw_get_reg(), which refuses these"},
    {"libunwind", "f([89]|1\\d)", "saved",
     "it reads a CFA's register with unw_get_reg(), which refuses these"},
    {"gdb", "f\\d+", "return_address", "it takes the DWARF number for the whole vector register"},
    {0},
};

const struct assembly assembly_s390x = {
    .registers = "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15/sp "
                 "f0/fp0 f1/fp1 f2/fp2 f3/fp3 f4/fp4 f5/fp5 f6/fp6 f7/fp7 f8/fp8 f9/fp9 f10/fp10 f11/fp11 "
                 "f12/fp12 f13/fp13 f14/fp14 f15/fp15 pc/pswa/ip",
    .other_registers = "pswm/mask",
    .stack_pointer = "r15",
    .program_counter = "pc",
    .return_address = "r14",
    .cfi_name = "%{r}",
    .misnumbered = "f\\d+",
    .limits = limits,
    .perf_prefix = "PERF_REG_S390_",
    .libunwind_prefix = "UNW_S390X_",
    .preamble = preamble,
    /* DW_CFA_val_expression r15: the CFA less 160. libunwind 1.6 lacks DW_CFA_val_offset. */
    .sp_rule = ".cfi_escape 0x16, 15, 3, 0x08, 160, 0x1c",
    .set = "put {r}, {n}",
    .add = "sum {r}, {base}, {n}",
    .load = "fetch {r}, {base}, {n}",
    .store = "keep {r}, {base}, {n}",
    .call = "brasl %r14,",
    .ret = "br %r14",
    .exit = "lghi %r2, 0; svc 248",
    .overwrite = "^(?!st|c|tm|b|ex|lm)\\S+ +%{r},",
};
