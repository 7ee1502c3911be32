/* libFuzzer's bytes as a file, which is what the code under test takes. */
#ifndef UNWINDIFF_PYTEST_PERF_FUZZ_INPUT_H
#define UNWINDIFF_PYTEST_PERF_FUZZ_INPUT_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The file holds these bytes until the next call. */
static inline const char *fuzz_input_path(const uint8_t *bytes, size_t size)
{
    static int descriptor = -1;
    static char path[32];

    if (descriptor < 0)
        descriptor = memfd_create("input", 0);
    if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes, size, 0) != (ssize_t)size)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return path;
}

#endif
