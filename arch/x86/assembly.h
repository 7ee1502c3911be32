/* The members of struct assembly that i386 and x86_64 share. */
#ifndef UNWINDIFF_ARCH_X86_ASSEMBLY_H
#define UNWINDIFF_ARCH_X86_ASSEMBLY_H

#include "arch/assembly.h"

/* The last operand is the one written, but for some instructions that only read it, and the long nops. */
#define X86_OVERWRITE                                                                                 \
    "^(?!(notrack |bnd |lock )*(push|cmp[bwlq]? |test|bt[wlq]? |call|jmp|nop|i?div|mul[bwlq]? |imul " \
    "+%\\w+$|"                                                                                        \
    "(mov|xchg) +(%\\w+),\\4$|lea +(%cs:)?0x0\\((%\\w+)(,%[er]iz,1)?\\),\\6$))"                       \
    "(.*[ ,]%[re]?{tail}[dwb]?( +#.*)?$|xchg +%[re]?{tail}[dwb]?,)"

#define X86_ASSEMBLY                                                                                         \
    .perf_prefix = "PERF_REG_X86_", .preamble = ".intel_syntax noprefix", .set = "mov {r}, {n}",             \
    .add = "lea {r}, [{base} + {n}]", .load = "mov {r}, [{base} + {n}]", .store = "mov [{base} + {n}], {r}", \
    .call = "call", .ret = "ret", .overwrite = X86_OVERWRITE

#endif
