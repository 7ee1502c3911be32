/* The built-in unwinder behind the interface that all unwinders share. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_OPERATIONS_H
#define UNWINDIFF_UNWINDERS_BUILTIN_OPERATIONS_H

#include "unwinders/unwinder.h"

extern const struct unwinder_operations builtin_unwinder;
/* Uses the CFI alone, so every frame but the first has METHOD_CFI. */
extern const struct unwinder_operations builtin_strict_unwinder;

#endif
