#include "arch/assembly.h"

/*
 * Instructions take neither lr nor ctr as an operand, nor r0 as a base. So these macros go by way of r11, or
 * of r12 if r11 is an operand, and keep that register in f0 meanwhile.
 */
static const char preamble[] =
    ".abiversion 2\n.machine power8\n"
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, "
    "26, "
    "27, 28, 29, 30, 31\n"
    ".macro from_r\\n to\nmr \\to, \\n\n.endm\n.macro to_r\\n from\nmr \\n, \\from\n.endm\n.endr\n"
    ".irp n, lr, ctr\n.macro from_\\n to\nmf\\n \\to\n.endm\n.macro to_\\n from\nmt\\n \\from\n.endm\n.endr\n"
    ".macro borrow r, base\n.set spare, 11\n.irp n, \\r, \\base\n.ifc \\n, r11\n.set spare, "
    "12\n.endif\n.endr\n"
    "mtfprd 0, spare\n.endm\n"
    ".macro put r, n\nborrow \\r\nli spare, \\n\nto_\\r spare\nmffprd spare, 0\n.endm\n"
    ".macro sum r, base, n\nborrow \\r, \\base\nfrom_\\base spare\naddi spare, spare, \\n\nto_\\r spare\n"
    "mffprd spare, 0\n.endm\n"
    ".macro fetch r, base, n\nborrow \\r\nld spare, \\n(%\\base)\nto_\\r spare\nmffprd spare, 0\n.endm\n"
    ".macro keep r, base, n\nborrow \\r\nfrom_\\r spare\nstd spare, \\n(%\\base)\nmffprd spare, 0\n.endm";

const struct assembly assembly_ppc64le = {
    .registers =
        "r0 r1/sp r2/toc r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 r16 r17 r18 r19 r20 r21 r22 r23 "
        "r24 r25 r26 r27 r28 r29 r30 r31 lr/link ctr pc/nip",
    .stack_pointer = "r1",
    .program_counter = "pc",
    .return_address = "lr",
    .reserved = "r2",
    .unnamed_in_libdw = "lr|ctr",
    .compiler_flag = "-mregnames",
    .perf_prefix = "PERF_REG_POWERPC_",
    .libunwind_prefix = "UNW_PPC64_",
    .preamble = preamble,
    .set = "put {r}, {n}",
    .add = "sum {r}, {base}, {n}",
    .load = "fetch {r}, {base}, {n}",
    .store = "keep {r}, {base}, {n}",
    .call = "bl",
    .ret = "blr",
    .exit = "li 0, 234; li 3, 0; sc",
    .overwrite = "^(?!st|cmp|mt|t[dw]|dcb|icb)\\S+ +{r},",
};
