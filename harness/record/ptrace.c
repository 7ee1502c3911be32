/* The native engine. All threads are traced, but only the current one is ever kept stopped. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/record/engine.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define TRACE_OPTIONS                                                                     \
    (PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | \
     PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC)
/* The kernel's own results of a system call that a signal has interrupted, ERESTARTSYS and its kin. */
#define FIRST_RESTART_CODE 512
#define LAST_RESTART_CODE 516
#define POLLS_WITHOUT_SLEEP 200

struct breakpoint {
    uint64_t address;
    uint8_t original[4];
};

struct tracer {
    struct engine engine;
    GArray *threads;     /* of pid_t */
    GArray *breakpoints; /* kept after their removal, as another thread may have just hit one */
    bool has_breakpoints;
    bool keeps_new_thread;
    pid_t new_thread; /* which is then left stopped */
};

/* A stop of one thread for a signal, which may be our own trap. */
struct signal_stop {
    pid_t thread;
    int signal;
    int cause; /* si_code */
};

static void resume(pid_t thread, int request, int signal)
{
    /* It fails only for a thread that was killed, and the next wait tells of that. */
    ptrace(request, thread, NULL, (void *)(intptr_t)signal);
}

static bool load_block(struct engine *engine, GError **error)
{
    struct iovec vector = {engine->block.bytes, sizeof engine->block.bytes};

    if (ptrace(PTRACE_GETREGSET, engine->thread, (void *)NT_PRSTATUS, &vector) != 0)
        return fail_errno(error, "cannot read the program's registers");
    engine->block.size = vector.iov_len;
    engine_take_block(engine);
    return true;
}

static bool store_block(struct engine *engine, GError **error)
{
    struct iovec vector = {engine->block.bytes, engine->block.size};

    return ptrace(PTRACE_SETREGSET, engine->thread, (void *)NT_PRSTATUS, &vector) == 0 ||
           fail_errno(error, "cannot write the program's registers");
}

static void write_breakpoints(const struct tracer *tracer, const struct engine *into, bool present)
{
    const struct machine_code *trap = &tracer->engine.execution->ptrace_trap;

    for (guint i = 0; i < tracer->breakpoints->len; i++) {
        const struct breakpoint *breakpoint = &g_array_index(tracer->breakpoints, struct breakpoint, i);

        engine_write(into, breakpoint->address, present ? trap->bytes : breakpoint->original, trap->size);
    }
}

/* A new process is not followed, so it must not keep our breakpoints. After vfork they are ours too. */
static void let_child_go(const struct tracer *tracer, pid_t child)
{
    struct engine view = {.arch = tracer->engine.arch, .process = child};

    if (tracer->has_breakpoints && engine_open_memory(&view, NULL)) {
        write_breakpoints(tracer, &view, false);
        close(view.memory);
    }
    resume(child, PTRACE_DETACH, 0);
}

static void follow_event(struct tracer *tracer, pid_t thread, int event)
{
    unsigned long message = 0;

    ptrace(PTRACE_GETEVENTMSG, thread, NULL, &message);

    pid_t child = message;

    if (event == PTRACE_EVENT_EXEC) {
        tracer->engine.state = ENGINE_REPLACED;
    } else if (event == PTRACE_EVENT_VFORK_DONE) {
        if (tracer->has_breakpoints)
            write_breakpoints(tracer, &tracer->engine, true);
    } else if (TEMP_FAILURE_RETRY(waitpid(child, NULL, __WALL)) == child) {
        if (event != PTRACE_EVENT_CLONE) {
            let_child_go(tracer, child);
            return;
        }
        g_array_append_val(tracer->threads, child);
        if (tracer->keeps_new_thread)
            tracer->new_thread = child;
        else
            resume(child, PTRACE_CONT, 0);
    }
}

static void note_end(struct tracer *tracer, guint index, int status)
{
    struct engine *engine = &tracer->engine;

    if (g_array_index(tracer->threads, pid_t, index) == engine->process) {
        engine->state = WIFEXITED(status) ? ENGINE_EXITED : ENGINE_KILLED;
        engine->code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
        /* Now, while the number of its process group cannot yet belong to another. */
        child_finish(&engine->child, 0);
    }
    g_array_remove_index(tracer->threads, index);
}

/* Looks at each thread once. `request` is how the current thread goes on after an event. */
static bool poll_threads(struct tracer *tracer, int request, int wait_flags, struct signal_stop *stop)
{
    for (guint i = tracer->threads->len; i-- > 0 && tracer->engine.state == ENGINE_STOPPED;) {
        pid_t thread = g_array_index(tracer->threads, pid_t, i);
        int own_request = thread == tracer->engine.thread ? request : PTRACE_CONT;
        siginfo_t info;
        int status;

        if (waitpid(thread, &status, __WALL | wait_flags) != thread)
            continue;
        if (!WIFSTOPPED(status)) {
            note_end(tracer, i, status);
        } else if (status >> 16) {
            follow_event(tracer, thread, status >> 16);
            if (tracer->engine.state == ENGINE_STOPPED)
                resume(thread, own_request, 0);
        } else if (ptrace(PTRACE_GETSIGINFO, thread, NULL, &info) != 0) {
            resume(thread, own_request, 0); /* job control does not stop a recording */
        } else {
            *stop = (struct signal_stop){thread, WSTOPSIG(status), info.si_code};
            return true;
        }
    }
    return false;
}

/* Leaves `stop` alone if the program has ended or blocked. waitpid() has no time limit, so this polls. */
static bool await_signal(struct tracer *tracer, int request, bool may_block, gint64 deadline,
                         struct signal_stop *stop, GError **error)
{
    for (unsigned polls = 0; tracer->engine.state == ENGINE_STOPPED; polls++) {
        if (poll_threads(tracer, request, may_block || tracer->threads->len > 1 ? WNOHANG : 0, stop))
            break;
        if (!interrupt_check(error))
            return false;
        if (tracer->engine.state == ENGINE_STOPPED && g_get_monotonic_time() > deadline)
            tracer->engine.state = ENGINE_BLOCKED;
        if (polls < POLLS_WITHOUT_SLEEP)
            sched_yield();
        else
            g_usleep(MIN(polls, 5000));
    }
    return true;
}

/* If the stop is at one of our breakpoints, moves its thread back onto the instruction. */
static bool step_back(const struct tracer *tracer, const struct signal_stop *stop)
{
    if (stop->signal != SIGTRAP || stop->cause != SI_KERNEL)
        return false;

    struct engine view = tracer->engine;

    view.thread = stop->thread;
    if (!load_block(&view, NULL))
        return false;

    uint64_t address = engine_pc(&view) - view.execution->ptrace_trap.size;

    for (guint i = 0; i < tracer->breakpoints->len; i++) {
        if (g_array_index(tracer->breakpoints, struct breakpoint, i).address == address) {
            engine_set_register(&view, view.pc, address);
            return store_block(&view, NULL);
        }
    }
    return false;
}

/* Resumes the current thread until it stops again, and meanwhile keeps the others going. */
static bool move_thread(struct tracer *tracer, int request, int signal, bool may_block, GError **error)
{
    struct engine *engine = &tracer->engine;
    gint64 deadline = engine_deadline(engine);
    struct signal_stop stop = {0};

    resume(engine->thread, request, signal);
    while (await_signal(tracer, request, may_block, deadline, &stop, error)) {
        if (engine->state != ENGINE_STOPPED)
            return true;
        if (stop.thread == engine->thread) {
            bool is_ours = request == PTRACE_CONT
                               ? step_back(tracer, &stop)
                               : stop.signal == SIGTRAP && stop.cause > 0 && stop.cause != SI_KERNEL;

            engine->signal = is_ours ? 0 : stop.signal;
            return load_block(engine, error);
        }
        resume(stop.thread, PTRACE_CONT, step_back(tracer, &stop) ? 0 : stop.signal);
    }
    return false;
}

static bool is_in_set(const struct engine *engine, const char *field)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", engine->thread);
    g_autofree char *status = NULL;
    const char *line = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, field) : NULL;

    return line && g_ascii_strtoull(line + strlen(field), NULL, 16) >> (engine->signal - 1) & 1;
}

/* A tracer is told even of the signals that do nothing. */
static bool signal_has_no_effect(const struct engine *engine)
{
    static const uint8_t harmless[] = {SIGCHLD, SIGURG,  SIGWINCH, SIGCONT,
                                       SIGSTOP, SIGTSTP, SIGTTIN,  SIGTTOU};

    return !is_in_set(engine, "\nSigCgt:") &&
           (memchr(harmless, engine->signal, sizeof harmless) || is_in_set(engine, "\nSigIgn:"));
}

static bool is_interrupted_call(const struct engine *engine)
{
    uint64_t code = arch_word(engine->arch, -engine_call_register(engine, SLOT_CALL_RESULT));

    return engine->state == ENGINE_STOPPED && FIRST_RESTART_CODE <= code && code <= LAST_RESTART_CODE &&
           (!engine->signal || signal_has_no_effect(engine));
}

static bool step(struct engine *engine, const struct engine_step *request, GError **error)
{
    struct tracer *tracer = (struct tracer *)engine;
    bool is_system_call = request->instruction.kind == INSTRUCTION_SYSTEM_CALL;

    tracer->keeps_new_thread = is_system_call && request->follow_thread;
    /* An interrupted call stops at its end first. Its signal comes next, or else it is run again. */
    do {
        if (!move_thread(tracer, PTRACE_SINGLESTEP, 0, is_system_call, error))
            return false;
    } while (is_system_call && request->role != CALL_SIGRETURN && is_interrupted_call(engine));
    tracer->keeps_new_thread = false;

    pid_t child = tracer->new_thread;

    tracer->new_thread = 0;
    if (!child || engine->state != ENGINE_STOPPED)
        return true;
    if (engine->signal) {
        resume(child, PTRACE_CONT, 0);
        return true;
    }
    engine->held_thread = engine->thread;
    engine->thread = child;
    return load_block(engine, error);
}

static bool deliver(struct engine *engine, enum delivery *delivery, GError **error)
{
    uint64_t sp = engine_sp(engine);

    *delivery = DELIVERY_NO_HANDLER;
    if (signal_has_no_effect(engine)) {
        engine->signal = 0;
        return true;
    }
    if (!move_thread((struct tracer *)engine, PTRACE_SINGLESTEP, engine->signal, true, error))
        return false;
    if (engine_sp(engine) != sp)
        *delivery = DELIVERY_AT_HANDLER;
    return true;
}

static void insert_breakpoints(struct tracer *tracer, const uint64_t *addresses, size_t count)
{
    g_array_set_size(tracer->breakpoints, 0);
    for (size_t i = 0; i < count; i++) {
        struct breakpoint breakpoint = {.address = addresses[i]};

        if (engine_read(&tracer->engine, addresses[i], breakpoint.original, sizeof breakpoint.original) > 0)
            g_array_append_val(tracer->breakpoints, breakpoint);
    }
    write_breakpoints(tracer, &tracer->engine, true);
    tracer->has_breakpoints = true;
}

static void remove_breakpoints(struct tracer *tracer)
{
    if (tracer->engine.state == ENGINE_STOPPED)
        write_breakpoints(tracer, &tracer->engine, false);
    tracer->has_breakpoints = false;
}

static bool run(struct engine *engine, const uint64_t *addresses, size_t count, GError **error)
{
    struct tracer *tracer = (struct tracer *)engine;
    gint64 deadline = engine_deadline(engine);
    struct signal_stop stop = {.thread = engine->thread, .signal = engine->signal};

    if (count > 0)
        insert_breakpoints(tracer, addresses, count);
    for (bool has_arrived = false; !has_arrived && engine->state == ENGINE_STOPPED;) {
        resume(stop.thread, PTRACE_CONT, stop.signal);
        if (!await_signal(tracer, PTRACE_CONT, true, deadline, &stop, error))
            return false;
        if (engine->state == ENGINE_STOPPED && step_back(tracer, &stop)) {
            stop.signal = 0;
            has_arrived = count > 0;
        } else if (engine->state == ENGINE_STOPPED && g_get_monotonic_time() > deadline) {
            engine->state = ENGINE_BLOCKED;
        }
    }
    remove_breakpoints(tracer);
    engine->signal = 0;
    if (engine->state != ENGINE_STOPPED)
        return true;
    engine->thread = stop.thread;
    return load_block(engine, error);
}

static bool finish_call(struct engine *engine, uint64_t address, GError **error)
{
    struct tracer *tracer = (struct tracer *)engine;

    insert_breakpoints(tracer, &address, 1);

    bool moved = move_thread(tracer, PTRACE_CONT, 0, true, error);

    remove_breakpoints(tracer);
    return moved;
}

static bool has_other_threads(struct engine *engine)
{
    return ((struct tracer *)engine)->threads->len > 1;
}

static bool release(struct engine *engine, GError **error G_GNUC_UNUSED)
{
    resume(engine->held_thread, PTRACE_CONT, 0);
    engine->held_thread = 0;
    return true;
}

static void destroy(struct engine *engine)
{
    struct tracer *tracer = (struct tracer *)engine;

    /* The process ends only when its tracer has waited for each of the other threads. */
    if (engine->child.pid > 0) {
        g_autofree char *path = g_strdup_printf("/proc/%d/task", engine->process);

        kill(engine->child.pid, SIGKILL);

        g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);

        for (const char *name; tasks && (name = g_dir_read_name(tasks));)
            if (atoi(name) != engine->process)
                TEMP_FAILURE_RETRY(waitpid(atoi(name), NULL, __WALL));
    }
    g_array_unref(tracer->threads);
    g_array_unref(tracer->breakpoints);
}

static const struct engine_operations operations = {
    .step = step,
    .deliver = deliver,
    .run = run,
    .finish_call = finish_call,
    .has_other_threads = has_other_threads,
    .release = release,
    .store_block = store_block,
    .destroy = destroy,
};

static void ask_to_be_traced(void)
{
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
        _exit(EXIT_FAILURE);
}

static bool start(struct tracer *tracer, GError **error)
{
    struct engine *engine = &tracer->engine;
    const struct program *program = engine->options.program;
    int status = 0;

    if (!engine_spawn(engine, (const char *const *)program->argv, ask_to_be_traced, error))
        return false;
    if (TEMP_FAILURE_RETRY(waitpid(engine->process, &status, __WALL)) < 0 || !WIFSTOPPED(status) ||
        ptrace(PTRACE_SETOPTIONS, engine->process, NULL, (void *)TRACE_OPTIONS) != 0)
        return fail(error, "this system does not let us trace %s with ptrace; use --engine qemu",
                    program->argv[0]);
    g_array_append_val(tracer->threads, engine->process);

    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", engine->process);
    g_autofree char *vector = NULL;
    gsize size;

    if (!g_file_get_contents(path, &vector, &size, error))
        return false;
    engine_take_auxiliary_vector(engine, vector, size);
    return engine_open_memory(engine, error) && load_block(engine, error);
}

struct engine *ptrace_engine_start(const struct engine_options *options, GError **error)
{
    const struct arch *arch = options->program->arch;
    const struct arch *host = arch_of_host();

    if (!arch_execution(arch)->ptrace_registers || !host || !arch_execution(host)->ptrace_registers) {
        set_error(error, "--engine ptrace cannot run this %s program here; use --engine qemu", arch->name);
        return NULL;
    }

    struct tracer *tracer = g_new0(struct tracer, 1);

    engine_init(&tracer->engine, &operations, options);
    tracer->engine.block_layout = arch_register_list(arch, arch_execution(arch)->ptrace_registers);
    tracer->threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
    tracer->breakpoints = g_array_new(FALSE, FALSE, sizeof(struct breakpoint));
    if (start(tracer, error))
        return &tracer->engine;
    engine_destroy(&tracer->engine);
    return NULL;
}
