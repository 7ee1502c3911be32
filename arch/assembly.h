/*
 * Just enough of an architecture's assembly language, and of other people's names for its registers, for
 * `unwindiff regmap` to prove the register table, and for a check of the CFI to read objdump. Nothing here
 * may come from that table.
 */
#ifndef UNWINDIFF_ARCH_ASSEMBLY_H
#define UNWINDIFF_ARCH_ASSEMBLY_H

#include "arch/arch.h"

/* A case of `regmap` that an unwinder fails whatever the table says. */
struct known_limit {
    const char *unwinder;  /* NULL ends a list */
    const char *registers; /* a regular expression for the whole name */
    const char *cases;     /* likewise */
    const char *reason;
};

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

    /* These are optional. */
    const char *reserved; /* a regular expression: C code may not say that it changes such a register */
    const char *unnamed_in_libdw; /* likewise: libdw's name goes by another numbering than that of CFI */
    const char *cfi_name;         /* {r} as a CFI directive spells it, if it needs more */
    /* A regular expression: the assembler numbers such a register wrongly, so the preamble sets dwarf_NAME.
     */
    const char *misnumbered;
    const char *compiler_flag; /* makes the compiler's listing name the registers */
    const struct known_limit *limits;

    /* What comes before a register's name in the enumerators of asm/perf_regs.h and libunwind.h. */
    const char *perf_prefix;
    const char *libunwind_prefix;

    /* Instructions, in which {r} and {base} are registers and {n} is a number. */
    const char *preamble; /* optional */
    const char
        *sp_rule; /* optional: a directive that gives the caller's SP by the CFA, where that needs saying */
    const char *set;   /* r = n, which is below 32,768 */
    const char *add;   /* r = base + n, which may be negative */
    const char *load;  /* r = the word at base + n */
    const char *store; /* the word at base + n = r */
    const char *call;  /* the function's name follows */
    const char *ret;
    const char *exit; /* ends the process with status 0 */

    /*
     * A regular expression for an instruction, as objdump prints it, that gives a callee-saved register a new
     * value. {r} is the register's name, and {tail} the same without its first letter.
     */
    const char *overwrite;
};

const struct assembly *arch_assembly(const struct arch *arch);

#endif
