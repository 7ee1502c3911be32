/* The built-in unwinder behind the interface that all unwinders share. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_OPERATIONS_H
#define UNWINDIFF_UNWINDERS_BUILTIN_OPERATIONS_H

#include "unwinders/unwinder.h"

extern const struct unwinder_operations builtin_unwinder;
/* Uses the tables alone. */
extern const struct unwinder_operations builtin_strict_unwinder;
/* Uses .sframe alone. */
extern const struct unwinder_operations sframe_unwinder;

#endif
