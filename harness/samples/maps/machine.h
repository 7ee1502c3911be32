/* The machine that made a recording, and the architecture of each of its processes. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_MACHINE_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_MACHINE_H

#include "harness/samples/maps/elf_file.h"
#include "harness/samples/perf/header.h"

/* The kernel's architecture. NULL if we lack it, and this machine's if the recording does not say. */
const struct arch *machine_arch(const struct perf_header *header);
/* False if this machine cannot run what was recorded, so that its files are other files. */
bool machine_may_be_this(const struct perf_header *header);
/* Whether the recorded kernel has the release and the architecture of the one that is running. */
bool machine_runs_this_kernel(const struct perf_header *header);

/* `program` may be NULL, and `word_size` is from the sample's ABI word. NULL if we lack the architecture. */
const struct arch *machine_process_arch(const struct perf_header *header, const struct elf_file *program,
                                        unsigned word_size);
/* Names an architecture that we lack. The caller frees it. */
char *machine_describe(const struct perf_header *header, const struct elf_file *program, unsigned word_size);

#endif
