/*
 * The generated program. It names registers and never numbers them: the assembler does that. Each register
 * holds a value of its own, and has a function for each kind of case.
 */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REGMAP_PROGRAM_H
#define UNWINDIFF_HARNESS_COMMANDS_REGMAP_PROGRAM_H

#include "harness/commands/regmap/evidence.h"

/* Here each free register holds program_pattern() of its place in register_names(). */
#define LABEL_PATTERNS "patterns_are_set"

enum case_kind {
    CASE_CFA,            /* the register carries the CFA, and the stack pointer has moved away */
    CASE_RETURN_ADDRESS, /* it holds the only copy of the return address */
    CASE_SAVED,          /* it is saved and overwritten, and if callee-saved it carries the caller's CFA */
    CASE_KIND_COUNT,
};

/* The source text. The evidence must hold the roles already. */
char *program_generate(const struct evidence *evidence);
unsigned program_pattern(unsigned place);

const char *case_kind_name(enum case_kind kind);
/* The label at which a case's rule is in force. Not every register has every case. The caller frees it. */
char *case_label(enum case_kind kind, const char *name);

#endif
