#include "harness/record/engines/ptrace_threads.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define POLLS_WITHOUT_SLEEP 200

void tracer_resume(pid_t thread, int request, int signal)
{
    /* It fails only for a thread that was killed, and the next wait tells of that. */
    ptrace(request, thread, NULL, (void *)(intptr_t)signal);
}

bool tracer_load_block(struct engine *engine, GError **error)
{
    struct iovec vector = {engine->block.bytes, sizeof engine->block.bytes};

    engine->is_lost = ptrace(PTRACE_GETREGSET, engine->thread, (void *)NT_PRSTATUS, &vector) != 0;
    if (engine->is_lost)
        return fail(error, "the program ended while the recorded thread was stopped");
    engine->block.size = vector.iov_len;
    engine_take_block(engine);
    return true;
}

bool tracer_store_block(struct engine *engine, GError **error)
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
    tracer_resume(child, PTRACE_DETACH, 0);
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
            tracer_resume(child, PTRACE_CONT, 0);
    }
}

static void note_end(struct tracer *tracer, guint index, int status)
{
    struct engine *engine = &tracer->engine;

    if (g_array_index(tracer->threads, pid_t, index) == engine->process) {
        engine->state = WIFEXITED(status) ? ENGINE_EXITED : ENGINE_KILLED;
        engine->code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
        keeper_finish(&engine->keeper);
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
                tracer_resume(thread, own_request, 0);
        } else if (ptrace(PTRACE_GETSIGINFO, thread, NULL, &info) != 0) {
            tracer_resume(thread, own_request, 0); /* job control does not stop a recording */
        } else {
            *stop = (struct signal_stop){thread, WSTOPSIG(status), info.si_code};
            return true;
        }
    }
    return false;
}

/* waitpid() has no time limit, so this polls. */
bool tracer_await_signal(struct tracer *tracer, int request, bool may_block, gint64 deadline,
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

bool tracer_step_back(const struct tracer *tracer, const struct signal_stop *stop)
{
    if (stop->signal != SIGTRAP || stop->cause != SI_KERNEL)
        return false;

    struct engine view = tracer->engine;

    view.thread = stop->thread;
    if (!tracer_load_block(&view, NULL))
        return false;

    uint64_t address = engine_pc(&view) - view.execution->ptrace_trap.size;

    for (guint i = 0; i < tracer->breakpoints->len; i++) {
        if (g_array_index(tracer->breakpoints, struct breakpoint, i).address == address) {
            engine_set_register(&view, view.pc, address);
            return tracer_store_block(&view, NULL);
        }
    }
    return false;
}

void tracer_insert_breakpoints(struct tracer *tracer, const uint64_t *addresses, size_t count)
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

void tracer_remove_breakpoints(struct tracer *tracer)
{
    if (tracer->engine.state == ENGINE_STOPPED)
        write_breakpoints(tracer, &tracer->engine, false);
    tracer->has_breakpoints = false;
}
