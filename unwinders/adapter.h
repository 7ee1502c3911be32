/* Makes an adapter of an unwinder in C: `int main(void) { return adapter_main(&operations); }`. */
#ifndef UNWINDIFF_UNWINDERS_ADAPTER_H
#define UNWINDIFF_UNWINDERS_ADAPTER_H

#include "unwinders/unwinder.h"

/* Every adapter has these words in it, and `unwindiff adapter` replaces no file that lacks them. */
#define ADAPTER_MARK "this is an adapter; give its path to `unwindiff check -u`"

/*
 * Serves the harness on stdin and stdout until stdin ends, and returns the exit status. From the call on,
 * whatever else writes to stdout goes to stderr, and stdin reads as empty. An operation that leaves errno
 * showing a lack of descriptors or memory ends the adapter as shortage.h says, in place of an answer.
 */
int adapter_main(const struct unwinder_operations *operations);

#endif
