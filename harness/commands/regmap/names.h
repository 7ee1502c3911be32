/* Registers by name, from arch/assembly.h and so apart from the register table. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REGMAP_NAMES_H
#define UNWINDIFF_HARNESS_COMMANDS_REGMAP_NAMES_H

#include <glib.h>

#include "arch/assembly.h"

/* The assembler's name for each register of the generated program. The caller frees the list. */
char **register_names(const struct arch *arch);

/*
 * Turns any spelling, in any letter case, into the assembler's. Any other word is only put in lower case.
 * The result is interned, so names compare as pointers.
 */
const char *register_name(const struct arch *arch, const char *spelling);

/* False for the stack pointer and the program counter, which cannot be given any value at will. */
bool register_is_free(const struct arch *arch, const char *name);

/* Whether one of the regular expressions of arch/assembly.h, which may be NULL, matches the whole word. */
bool word_matches(const char *pattern, const char *word);

#endif
