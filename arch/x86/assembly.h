/* The members of struct assembly that i386 and x86_64 share. */
#ifndef UNWINDIFF_ARCH_X86_ASSEMBLY_H
#define UNWINDIFF_ARCH_X86_ASSEMBLY_H

#include "arch/assembly.h"

#define X86_ASSEMBLY                                                                                         \
    .perf_prefix = "PERF_REG_X86_", .preamble = ".intel_syntax noprefix", .set = "mov {r}, {n}",             \
    .add = "lea {r}, [{base} + {n}]", .load = "mov {r}, [{base} + {n}]", .store = "mov [{base} + {n}], {r}", \
    .call = "call", .ret = "ret"

#endif
