/* The names by which the kernel's probes, and so `perf probe`, know the registers. */
#ifndef UNWINDIFF_ARCH_PROBE_H
#define UNWINDIFF_ARCH_PROBE_H

#include "arch/arch.h"

/* Without the percent sign. */
const char *arch_probe_name(const struct arch *arch, const struct arch_register *entry);

#endif
