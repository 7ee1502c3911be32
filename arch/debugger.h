/* What GDB must be told about an architecture. The feature names are those of GDB's manual, appendix G. */
#ifndef UNWINDIFF_ARCH_DEBUGGER_H
#define UNWINDIFF_ARCH_DEBUGGER_H

#include <stdio.h>

#include "arch/arch.h"

/* Remote-protocol numbers, far above any stub's own. */
#define DEBUGGER_VECTOR_LENGTH_NUMBER 4000
#define DEBUGGER_FIRST_ADDED_NUMBER 4001

struct debugger {
    const char *architecture; /* as `set architecture` takes it */
    /*
     * Optional: a feature that GDB needs in order to unwind and that a stub may lack, with its registers.
     * They are a word wide and read as the authentication mask.
     */
    const char *added_feature;
    const char *added_registers[5]; /* ends with NULL */
    /* Optional: the extra value that sets the size of vector registers, and so shapes the description. */
    const char *vector_length;
    /*
     * Optional: writes the <feature> elements for a program that has no stub to describe it, numbered as in
     * the register table. Without this GDB takes its default description, and nothing can be added to that.
     */
    void (*describe)(FILE *xml, uint64_t vector_length);
    /*
     * With `describe`, optional: a register outside the table that GDB cannot do without, and its value in
     * each mode. It is a word wide.
     */
    unsigned status_number;
    uint64_t status[2];
    uint64_t unasked; /* callee-saved registers whose values in a caller GDB does not find */
    /* The ABI ends every stack with a return address of 0, and GDB lists that as one more frame. */
    bool lists_root_marker;
};

const struct debugger *arch_debugger(const struct arch *arch);

#endif
