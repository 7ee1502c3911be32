/*
 * Just enough of an architecture's assembly language, and of other people's names for its registers, for
 * `unwindiff regmap` to prove the register table, and for a check of the CFI to read objdump. Nothing here
 * may come from that table.
 */
#ifndef UNWINDIFF_ARCH_ASSEMBLY_H
#define UNWINDIFF_ARCH_ASSEMBLY_H

#include "arch/arch.h"

struct assembly {
    /*
     * The registers, separated by spaces. Each has the assembler's name and then, after slashes, any names
     * that GDB, libdw, libunwind or the kernel use instead.
     */
    const char *registers;
    const char *other_registers; /* optional, likewise: not for the program, but a map may list them */
    const char *stack_pointer;
    const char *program_counter;
    const char *return_address; /* the program counter where a call pushes it, or else the link register */

    /* What comes before a register's name in the enumerators of asm/perf_regs.h and libunwind.h. */
    const char *perf_prefix;
    const char *libunwind_prefix;

    /* Instructions, in which {r} and {base} are registers and {n} is a number. */
    const char *preamble; /* optional */
    const char *set;      /* r = n, which is below 32,768 */
    const char *add;      /* r = base + n, which may be negative */
    const char *load;     /* r = the word at base + n */
    const char *store;    /* the word at base + n = r */
    const char *call;     /* the function's name follows */
    const char *ret;
    const char *exit; /* ends the process with status 0 */

    /*
     * A regular expression for an instruction, as objdump prints it, that gives a callee-saved register a new
     * value. {tail} is the register's name without its first letter.
     */
    const char *overwrite;
};

const struct assembly *arch_assembly(const struct arch *arch);

#endif
