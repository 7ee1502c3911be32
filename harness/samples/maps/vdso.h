/* The vDSO of a recording that does not lead to it by a build ID. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_VDSO_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_VDSO_H

#include "harness/samples/maps/elf_file.h"

/*
 * Copies the running kernel's vDSO for programs of this machine and word size into a file in memory, and
 * returns its descriptor, or -1. Other processes can open it as /proc/PID/fd/N.
 */
int vdso_copy(unsigned elf_machine, unsigned word_size);
/*
 * Opens the one of these files that fits the kernel's release best, or returns NULL if none fits or several
 * builds fit equally. `release` may be NULL.
 */
struct elf_file *vdso_choose(const GPtrArray *paths, const struct arch *arch, const char *release);

#endif
