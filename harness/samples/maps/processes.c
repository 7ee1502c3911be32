#include "harness/samples/maps/processes.h"

/* A thread may be sampled on its way out of the kernel, after its exit was recorded. */
#define EXITED_THREADS_KEPT 256

void processes_init(struct processes *processes)
{
    *processes = (struct processes){
        .by_pid = g_hash_table_new(NULL, NULL),
        .threads = g_hash_table_new(NULL, NULL),
        .next_space_id = 1,
    };
}

static struct process *start_process(struct processes *processes, uint32_t pid)
{
    struct process *process = g_new0(struct process, 1);

    process->pid = pid;
    process->mappings = mappings_create();
    address_space_init(&process->space, processes->next_space_id++);
    g_hash_table_insert(processes->by_pid, GUINT_TO_POINTER(pid), process);
    return process;
}

static void release_process(struct processes *processes, struct process *process)
{
    if (!process || --process->user_count)
        return;
    if (g_hash_table_lookup(processes->by_pid, GUINT_TO_POINTER(process->pid)) == process)
        g_hash_table_remove(processes->by_pid, GUINT_TO_POINTER(process->pid));
    address_space_deinit(&process->space);
    g_array_unref(process->mappings);
    g_free(process);
}

void processes_forget_exec(struct processes *processes, struct thread *thread)
{
    release_process(processes, g_steal_pointer(&thread->before_exec));
}

static void free_thread(struct processes *processes, struct thread *thread)
{
    processes_forget_exec(processes, thread);
    release_process(processes, thread->process);
    g_free(thread);
}

void processes_deinit(struct processes *processes)
{
    GHashTableIter iterator;
    void *thread;

    g_hash_table_iter_init(&iterator, processes->threads);
    while (g_hash_table_iter_next(&iterator, NULL, &thread))
        free_thread(processes, thread);
    g_hash_table_unref(processes->threads);
    g_hash_table_unref(processes->by_pid);
    g_queue_clear(&processes->exited);
}

static struct thread *find_thread(const struct processes *processes, uint32_t tid)
{
    return g_hash_table_lookup(processes->threads, GUINT_TO_POINTER(tid));
}

/* Replaces any earlier thread that had the ID. `namesake` may be NULL. */
static struct thread *start_thread(struct processes *processes, struct process *process, uint32_t tid,
                                   const struct thread *namesake)
{
    struct thread *earlier = find_thread(processes, tid), *thread = g_new0(struct thread, 1);

    thread->tid = tid;
    thread->process = process;
    process->user_count++;
    if (namesake)
        g_strlcpy(thread->command, namesake->command, sizeof thread->command);
    else if (process->pid == 0)
        g_strlcpy(thread->command, "swapper", sizeof thread->command);
    else
        snprintf(thread->command, sizeof thread->command, ":%d", (int)tid);
    g_hash_table_insert(processes->threads, GUINT_TO_POINTER(tid), thread);
    if (earlier)
        free_thread(processes, earlier);
    return thread;
}

static struct process *process_of(struct processes *processes, uint32_t pid)
{
    struct process *process = g_hash_table_lookup(processes->by_pid, GUINT_TO_POINTER(pid));

    return process ? process : start_process(processes, pid);
}

struct thread *processes_thread(struct processes *processes, uint32_t pid, uint32_t tid)
{
    struct thread *thread = find_thread(processes, tid);
    struct process *process = process_of(processes, pid);

    if (thread && thread->process == process)
        return thread;

    const struct thread *leader = find_thread(processes, pid);

    return start_thread(processes, process, tid, leader && leader->process == process ? leader : NULL);
}

bool processes_are_ready_for(const struct processes *processes, uint32_t pid, uint32_t tid)
{
    const struct thread *thread = find_thread(processes, tid);

    return thread && !thread->before_exec && thread->process->is_placed &&
           thread->process == g_hash_table_lookup(processes->by_pid, GUINT_TO_POINTER(pid));
}

void processes_fork(struct processes *processes, const struct perf_record *record)
{
    const struct thread *parent = processes_thread(processes, record->parent.pid, record->parent.tid);
    struct process *process = parent->process;

    if (record->pid != record->parent.pid && record->parent.shares_mappings) {
        const GArray *inherited = parent->process->mappings;

        process = start_process(processes, record->pid);
        g_array_append_vals(process->mappings, inherited->data, inherited->len);
    } else if (record->pid != record->parent.pid) {
        process = process_of(processes, record->pid);
    }
    start_thread(processes, process, record->tid, parent);
}

void processes_name(struct processes *processes, const struct perf_record *record)
{
    struct thread *thread = processes_thread(processes, record->pid, record->tid);

    if (record->command.is_exec) {
        struct process *before = thread->process;

        before->user_count++;
        thread = start_thread(processes, start_process(processes, record->pid), record->tid, NULL);
        thread->before_exec = before;
    }
    g_strlcpy(thread->command, record->command.name, sizeof thread->command);
}

void processes_exit(struct processes *processes, const struct perf_record *record)
{
    struct thread *thread = find_thread(processes, record->tid);

    if (!thread || thread->has_exited)
        return;
    thread->has_exited = true;
    g_queue_push_tail(&processes->exited, GUINT_TO_POINTER(record->tid));
    if (processes->exited.length <= EXITED_THREADS_KEPT)
        return;

    void *oldest = g_queue_pop_head(&processes->exited);

    /* The ID may have gone to a new thread since. */
    thread = g_hash_table_lookup(processes->threads, oldest);
    if (thread && thread->has_exited) {
        g_hash_table_remove(processes->threads, oldest);
        free_thread(processes, thread);
    }
}
