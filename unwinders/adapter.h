/* Makes an adapter of an unwinder in C: `int main(void) { return adapter_main(&operations); }`. */
#ifndef UNWINDIFF_UNWINDERS_ADAPTER_H
#define UNWINDIFF_UNWINDERS_ADAPTER_H

#include "unwinders/unwinder.h"

/*
 * Serves the harness on stdin and stdout until stdin ends, and returns the exit status. From the call on,
 * whatever else writes to stdout goes to stderr, and stdin reads as empty.
 */
int adapter_main(const struct unwinder_operations *operations);

#endif
