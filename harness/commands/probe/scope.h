/* Which variable a name means at an address, by the scope rules of C. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_SCOPE_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_SCOPE_H

#include "harness/commands/probe/function.h"

/* Fails with PROBE_UNKNOWN. A variable that a copy has lost is found all the same, without a location. */
bool probe_scope_find(const struct probe_program *program, const struct probe_point *point, const char *name,
                      Dwarf_Die *variable, GError **error);

/*
 * The names of the parameters, and perhaps of the locals in scope, outermost first. The strings are libdw's.
 */
GPtrArray *probe_scope_names(const struct probe_point *point, bool with_locals);

#endif
