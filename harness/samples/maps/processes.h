/* The threads and processes of a recording, followed through fork, exec and exit. For this folder alone. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_PROCESSES_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_PROCESSES_H

#include "harness/samples/maps/placement.h"
#include "harness/samples/perf/record.h"

struct process {
    uint32_t pid;
    size_t user_count; /* of the threads that point to it */
    GArray *mappings;
    bool is_placed;          /* `space` and `program` agree with `mappings` */
    uint64_t unplaced_since; /* the modules of mappings born before this still stand as they are */
    struct address_space space;
    const struct elf_file *program; /* the first ELF file that it mapped and we found, or NULL */
};

struct thread {
    uint32_t tid;
    struct process *process;
    struct process *before_exec; /* or NULL; kept until the new program is seen to run */
    char command[64];
    bool has_exited;
};

struct processes {
    GHashTable *by_pid, *threads;
    GQueue exited; /* of thread IDs, oldest first */
    uint64_t next_space_id;
};

void processes_init(struct processes *processes);
void processes_deinit(struct processes *processes);

/* Makes up a thread that no record has announced. It is valid until the next of these calls. */
struct thread *processes_thread(struct processes *processes, uint32_t pid, uint32_t tid);
/* Whether a sample of this thread would leave all threads and address spaces as they are. */
bool processes_are_ready_for(const struct processes *processes, uint32_t pid, uint32_t tid);
void processes_fork(struct processes *processes, const struct perf_record *record);
void processes_name(struct processes *processes, const struct perf_record *record);
void processes_forget_exec(struct processes *processes, struct thread *thread);
void processes_exit(struct processes *processes, const struct perf_record *record);

#endif
