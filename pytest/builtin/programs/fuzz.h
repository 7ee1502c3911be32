/* What the fuzz targets and the program that seeds them share. */
#ifndef UNWINDIFF_PYTEST_BUILTIN_FUZZ_H
#define UNWINDIFF_PYTEST_BUILTIN_FUZZ_H

#include <stddef.h>
#include <stdint.h>

/* The first byte of a CFI or expression input: these flags, and above them the architecture's index. */
#define FUZZ_DEBUG_FRAME 1u
#define FUZZ_HAS_CFA 1u
#define FUZZ_ARCH_SHIFT 1

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
