/* The native engine. All threads are traced, but only the current one is ever kept stopped. */
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/record/engines/ptrace_threads.h"
#include "harness/record/engines/stepping.h"
#include "harness/system/message.h"

#define TRACE_OPTIONS                                                                     \
    (PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | \
     PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC)
/* The kernel's own results of a system call that a signal has interrupted, ERESTARTSYS and its kin. */
#define FIRST_RESTART_CODE 512
#define LAST_RESTART_CODE 516

/* Resumes the current thread until it stops again, and meanwhile keeps the others going. */
static bool move_thread(struct tracer *tracer, int request, int signal, bool may_block, GError **error)
{
    struct engine *engine = &tracer->engine;
    gint64 deadline = engine_deadline(engine);
    struct signal_stop stop = {0};

    tracer_resume(engine->thread, request, signal);
    while (tracer_await_signal(tracer, request, may_block, deadline, &stop, error)) {
        if (engine->state != ENGINE_STOPPED)
            return true;
        if (stop.thread == engine->thread) {
            bool is_ours = request == PTRACE_CONT
                               ? tracer_step_back(tracer, &stop)
                               : stop.signal == SIGTRAP && stop.cause > 0 && stop.cause != SI_KERNEL;

            engine->signal = is_ours ? 0 : stop.signal;
            return tracer_load_block(engine, error);
        }
        tracer_resume(stop.thread, PTRACE_CONT, tracer_step_back(tracer, &stop) ? 0 : stop.signal);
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
        tracer_resume(child, PTRACE_CONT, 0);
        return true;
    }
    engine->held_thread = engine->thread;
    engine->thread = child;
    return tracer_load_block(engine, error);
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

static bool run(struct engine *engine, const uint64_t *addresses, size_t count, GError **error)
{
    struct tracer *tracer = (struct tracer *)engine;
    gint64 deadline = engine_deadline(engine);
    struct signal_stop stop = {.thread = engine->thread, .signal = engine->signal};

    if (count > 0)
        tracer_insert_breakpoints(tracer, addresses, count);
    for (bool has_arrived = false; !has_arrived && engine->state == ENGINE_STOPPED;) {
        tracer_resume(stop.thread, PTRACE_CONT, stop.signal);
        if (!tracer_await_signal(tracer, PTRACE_CONT, true, deadline, &stop, error))
            return false;
        if (engine->state == ENGINE_STOPPED && tracer_step_back(tracer, &stop)) {
            stop.signal = 0;
            has_arrived = count > 0;
        } else if (engine->state == ENGINE_STOPPED && g_get_monotonic_time() > deadline) {
            engine->state = ENGINE_BLOCKED;
        }
    }
    tracer_remove_breakpoints(tracer);
    engine->signal = 0;
    if (engine->state != ENGINE_STOPPED)
        return true;
    engine->thread = stop.thread;
    return tracer_load_block(engine, error);
}

static bool finish_call(struct engine *engine, uint64_t address, GError **error)
{
    struct tracer *tracer = (struct tracer *)engine;

    tracer_insert_breakpoints(tracer, &address, 1);

    bool moved = move_thread(tracer, PTRACE_CONT, 0, true, error);

    tracer_remove_breakpoints(tracer);
    return moved;
}

static bool has_other_threads(struct engine *engine)
{
    return ((struct tracer *)engine)->threads->len > 1;
}

static bool release(struct engine *engine, GError **error G_GNUC_UNUSED)
{
    tracer_resume(engine->held_thread, PTRACE_CONT, 0);
    engine->held_thread = 0;
    return true;
}

static void await_end(pid_t thread)
{
    int status;

    while (TEMP_FAILURE_RETRY(waitpid(thread, &status, __WALL)) == thread && WIFSTOPPED(status))
        continue;
}

/* Only a process that we trace can be waited for, and until then its number cannot pass to another. */
static bool is_traced(pid_t process)
{
    return process > 1 && waitid(P_PID, process, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static void destroy(struct engine *engine)
{
    struct tracer *tracer = (struct tracer *)engine;

    /* The process ends only when its tracer has waited for each of the other threads. */
    if (engine->keeper.pid > 0 && is_traced(engine->keeper.program)) {
        pid_t process = engine->keeper.program;
        g_autofree char *path = g_strdup_printf("/proc/%d/task", process);

        kill(process, SIGKILL);

        g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);

        for (const char *name; tasks && (name = g_dir_read_name(tasks));)
            if (atoi(name) != process)
                await_end(atoi(name));
        await_end(process);
    }
    g_array_unref(tracer->threads);
    g_array_unref(tracer->breakpoints);
}

static const struct live_control live = {
    .step = step,
    .deliver = deliver,
    .run = run,
    .finish_call = finish_call,
    .has_other_threads = has_other_threads,
    .release = release,
    .store_block = tracer_store_block,
};

static const struct engine_operations operations = {
    .advance = stepping_advance, .destroy = destroy, .live = &live};

static bool refuse_tracing(GError **error)
{
    return fail(error, "this system does not let us trace the program with ptrace; use --engine qemu");
}

static bool await_stop(pid_t process)
{
    int status = 0;

    return TEMP_FAILURE_RETRY(waitpid(process, &status, __WALL)) == process && WIFSTOPPED(status);
}

/* The process stops again at the end of its exec. */
static bool attach(pid_t process, GError **error)
{
    return (ptrace(PTRACE_ATTACH, process, NULL, NULL) == 0 && await_stop(process) &&
            ptrace(PTRACE_CONT, process, NULL, NULL) == 0) ||
           refuse_tracing(error);
}

static bool start(struct tracer *tracer, GError **error)
{
    struct engine *engine = &tracer->engine;
    const struct program *program = engine->options.program;
    struct keeper_options options = {.attach = attach};

    if (!engine_spawn(engine, (const char *const *)program->argv, &options, error))
        return false;
    if (!await_stop(engine->process) ||
        ptrace(PTRACE_SETOPTIONS, engine->process, NULL, (void *)TRACE_OPTIONS) != 0)
        return refuse_tracing(error);
    g_array_append_val(tracer->threads, engine->process);

    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", engine->process);
    g_autofree char *vector = NULL;
    gsize size;

    if (!g_file_get_contents(path, &vector, &size, error))
        return false;
    engine_take_auxiliary_vector(engine, vector, size);
    return engine_open_memory(engine, error) && tracer_load_block(engine, error);
}

struct engine *ptrace_engine_start(const struct engine_options *options, GError **error)
{
    const struct arch *arch = options->program->arch;
    struct tracer *tracer = g_new0(struct tracer, 1);

    engine_init(&tracer->engine, &operations, options);

    struct register_list layout = arch_register_list(arch, arch_execution(arch)->ptrace_registers);

    for (size_t i = 0; i < layout.count; i++)
        if (layout.numbers[i] != NO_REGISTER)
            engine_place_in_block(&tracer->engine, layout.numbers[i], i * arch->word_size);
    tracer->threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
    tracer->breakpoints = g_array_new(FALSE, FALSE, sizeof(struct breakpoint));
    if (start(tracer, error))
        return &tracer->engine;
    engine_destroy(&tracer->engine);
    return NULL;
}
