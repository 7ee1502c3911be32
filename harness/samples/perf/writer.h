/* Writes a program's samples as a compressed perf.data file that perf itself reads. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_PERF_WRITER_H
#define UNWINDIFF_HARNESS_SAMPLES_PERF_WRITER_H

#include <glib.h>

#include "arch/arch.h"
#include "unwinders/snapshot.h"

struct perf_writer;

struct perf_writer_options {
    const struct arch *arch;
    uint32_t pid;
    const char *command;
    uint32_t stack_size;        /* a multiple of 8, at most perf_writer_max_stack_size() */
    bool with_extras;           /* samples carry the architecture's extra registers too */
    uint64_t omitted_registers; /* DWARF numbers, as in struct registers, that samples do not carry */
};

/* Becomes an MMAP2 record. */
struct perf_mapping {
    uint64_t start, size, file_offset;
    uint32_t protection;  /* PROT_* */
    const char *path;     /* or "[vdso]", "//anon" and the like */
    const char *build_id; /* in hex, or NULL. With it, readers refuse another build of the file. */
};

/* As much stack as fits perf's largest record, beside the registers. */
uint32_t perf_writer_max_stack_size(const struct arch *arch);

struct perf_writer *perf_writer_create(const char *path, const struct perf_writer_options *options,
                                       GError **error);
/* The records that follow are this process's. Unless `parent` is 0, that process has just forked it. */
bool perf_writer_set_process(struct perf_writer *writer, uint32_t pid, uint32_t parent, GError **error);
/* Records are stamped with increasing times, in the order of these calls. */
bool perf_writer_add_mapping(struct perf_writer *writer, const struct perf_mapping *mapping, GError **error);
/* Takes the registers, the extra registers and as much of the first range as `stack_size` allows. */
bool perf_writer_add_sample(struct perf_writer *writer, uint32_t tid, const struct snapshot *snapshot,
                            GError **error);
/* Writes the header, which makes the file whole. */
bool perf_writer_finish(struct perf_writer *writer, GError **error);
void perf_writer_destroy(struct perf_writer *writer);

#endif
