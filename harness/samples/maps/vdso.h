/* The running kernel's vDSO, for a recording that was made on it and whose vDSO perf did not keep. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_VDSO_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_VDSO_H

#include "harness/samples/maps/elf_file.h"

/*
 * Copies the vDSO that programs of this machine and word size get into a file in memory, and returns its
 * descriptor, or -1. Other processes can open it as /proc/PID/fd/N.
 */
int vdso_copy(unsigned elf_machine, unsigned word_size);

#endif
