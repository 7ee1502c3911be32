/*
 * Exact single steps from QEMU's stub, which on its own gives them for ordinary instructions alone.
 *
 * - A step over a system call, into a signal handler or through sigreturn runs one instruction too many.
 * - Breakpoints are shared by all threads, and the stub cannot serve two stopped threads. So where other
 *   threads may run, the surplus instruction is made harmless instead: a jump to itself is patched in, or
 *   the system call is run from a copy at the entry point, which no thread comes to a second time.
 */
#include <sched.h>
#include <signal.h>

#include "harness/record/engines/qemu.h"
#include "harness/record/engines/stepping.h"
#include "harness/system/message.h"

#define MAX_EXCLUSIVE_INSTRUCTIONS 32
#define SIGNAL_SET_SIZE 8
#define ACTION_SIZE 64
#define LAST_ERRNO 4095

/* Where a few instructions of either mode can be put. */
static uint64_t spare_code(const struct engine *engine)
{
    return engine->arch->mode_bits ? (engine->entry + 3) & ~UINT64_C(3) : engine->entry;
}

/* Here and in go_to(), the address has the mode in it. */
static bool step_onto_spin(struct qemu *qemu, uint64_t address, int signal, GError **error)
{
    struct patch patch;

    return qemu_make_spin(qemu, &patch, address, error) && qemu_resume_thread(qemu, 's', signal, error) &&
           qemu_remove_patch(qemu, &patch, error);
}

/* The stub lists one thread in each reply. A failure shows at the next request. */
static bool has_other_threads(struct engine *engine)
{
    struct stub *stub = &((struct qemu *)engine)->stub;

    return engine->state == ENGINE_STOPPED && stub_ask(stub, NULL, "qfThreadInfo") &&
           stub_ask(stub, NULL, "qsThreadInfo") && stub->reply->str[0] != 'l';
}

/* A breakpoint is the better way for a lone thread: a patch would hide a landing pad of branch protection. */
static bool go_to(struct qemu *qemu, uint64_t address, int signal, GError **error)
{
    uint64_t stops[] = {arch_plain_address(qemu->engine.arch, address, 0), engine_pc(&qemu->engine)};

    if (has_other_threads(&qemu->engine))
        return step_onto_spin(qemu, address, signal, error);
    /* The second stop catches a signal that turns out to be ignored. */
    return qemu_continue_to(qemu, stops, signal ? 2 : 1, signal, error);
}

/* The call is a copy of the one at `original`, which may hold its number; or with 0, a plain one. */
static bool lay_system_call(struct qemu *qemu, struct patch *patch, uint64_t original, GError **error)
{
    const struct snippets *snippets = &qemu->engine.execution->snippets[qemu->engine.mode];
    uint8_t code[sizeof patch->original];

    memcpy(code, snippets->system_call.bytes, snippets->system_call.size);
    if (original)
        engine_read(&qemu->engine, original, code, snippets->system_call.size);
    memcpy(code + snippets->system_call.size, snippets->no_operation.bytes, snippets->no_operation.size);
    return qemu_apply_patch(qemu, patch, spare_code(&qemu->engine), code,
                            snippets->system_call.size + snippets->no_operation.size, error);
}

static bool step_system_call(struct qemu *qemu, uint64_t next, GError **error)
{
    struct engine *engine = &qemu->engine;
    uint64_t start = engine_pc(engine);
    struct patch patch;

    if (!lay_system_call(qemu, &patch, start, error) || !qemu_move_to(qemu, spare_code(engine), error) ||
        !qemu_resume_thread(qemu, 's', 0, error))
        return false;

    /* Where the stub runs no surplus instruction, the program's SIGTRAP comes in place of the next step. */
    bool is_exact = qemu_is_stopped(qemu) && !qemu->overshoots && !engine->signal &&
                    engine_pc(engine) - patch.address == next - start;

    if ((is_exact && !qemu_resume_thread(qemu, 's', 0, error)) || !qemu_remove_patch(qemu, &patch, error))
        return false;
    if (!qemu_is_stopped(qemu))
        return true;

    uint64_t progress = engine_pc(engine) - patch.address;

    /* The stub reports a SIGTRAP of the program's like the end of a step, but before the surplus. */
    if (progress == patch.size)
        qemu->overshoots = !is_exact;
    else if ((qemu->overshoots || is_exact) && !engine->signal)
        engine->signal = SIGTRAP;
    return qemu_move_to(qemu, progress == 0 ? start : next, error) && qemu_load_extras(qemu, error);
}

static bool step_sigaction(struct qemu *qemu, uint64_t next, GError **error)
{
    struct engine *engine = &qemu->engine;
    uint32_t signal = engine_call_register(engine, SLOT_CALL_ARGUMENTS);
    uint64_t action = engine_call_register(engine, SLOT_CALL_ARGUMENTS + 1);
    uint64_t handler;
    bool sets = signal <= LAST_SIGNAL && action && engine_read_word(engine, action, &handler);

    if (!step_system_call(qemu, next, error))
        return false;
    if (sets && engine_pc(engine) == next && engine_call_register(engine, SLOT_CALL_RESULT) == 0)
        qemu->handlers[signal] = handler;
    return true;
}

/* Stops early, to be called again, if a signal arrives. */
static bool ask_for_handlers(struct qemu *qemu, uint64_t action, GError **error)
{
    struct engine *engine = &qemu->engine;
    const unsigned *slots = engine->call_registers.numbers;

    for (unsigned signal = 1; signal <= LAST_SIGNAL; signal++) {
        const uint64_t arguments[] = {signal, 0, action, SIGNAL_SET_SIZE};

        engine_set_register(engine, slots[SLOT_CALL_NUMBER],
                            arch_system_call_number(engine->arch, CALL_RT_SIGACTION));
        for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++)
            engine_set_register(engine, slots[SLOT_CALL_ARGUMENTS + i], arguments[i]);
        if (!qemu_move_to(qemu, spare_code(engine), error) || !qemu_resume_thread(qemu, 's', 0, error))
            return false;
        if (!qemu_is_stopped(qemu) || engine->signal)
            return true;
        qemu->handlers[signal] = 0;
        if (engine_call_register(engine, SLOT_CALL_RESULT) == 0)
            engine_read_word(engine, action, &qemu->handlers[signal]);
    }
    qemu->knows_handlers = true;
    return true;
}

/* After the program has run free. Not when a signal has arrived: any other step loses its siginfo. */
static bool learn_handlers(struct qemu *qemu, GError **error)
{
    struct engine *engine = &qemu->engine;
    struct register_block saved = engine->block;
    uint64_t action = engine_sp(engine) - engine->arch->red_zone - ACTION_SIZE;
    uint8_t bytes[ACTION_SIZE];
    size_t size = engine_read(engine, action, bytes, sizeof bytes);
    struct patch patch;

    if (!lay_system_call(qemu, &patch, 0, error) || !ask_for_handlers(qemu, action, error) ||
        !qemu_remove_patch(qemu, &patch, error))
        return false;
    engine_write(engine, action, bytes, size);
    return !qemu_is_stopped(qemu) || engine_restore(engine, &saved, error);
}

/* Both threads must be spinning. The one that is told to step stops, and the other one leaves the stub. */
static bool switch_thread(struct qemu *qemu, pid_t thread, GError **error)
{
    g_autofree char *request = g_strdup_printf("vCont;s:%x;c", thread);

    return qemu_resume(qemu, request, error);
}

static bool step_new_thread(struct qemu *qemu, uint64_t next, bool follow, GError **error)
{
    struct engine *engine = &qemu->engine;
    pid_t parent = engine->thread;
    struct patch patch;

    if (!qemu_make_spin(qemu, &patch, next | engine->mode, error) || !qemu_resume_thread(qemu, 's', 0, error))
        return false;

    uint64_t child = engine_call_register(engine, SLOT_CALL_RESULT);

    if (follow && qemu_is_stopped(qemu) && engine_pc(engine) == next && !engine->signal &&
        child < arch_word(engine->arch, -LAST_ERRNO)) {
        qemu->held_pc = next;
        engine->held_thread = parent;
        if (!qemu_make_spin(qemu, &qemu->held_at, (spare_code(engine) + sizeof patch.original) | engine->mode,
                            error) ||
            !qemu_move_to(qemu, qemu->held_at.address, error) || !switch_thread(qemu, child, error))
            return false;
    }
    return qemu_remove_patch(qemu, &patch, error);
}

static bool release(struct engine *engine, GError **error)
{
    struct qemu *qemu = (struct qemu *)engine;
    pid_t thread = engine->thread;
    pid_t held = engine->held_thread;
    struct register_block saved = engine->block;
    int signal = engine->signal;
    struct patch patch;

    engine->held_thread = 0;
    if (!qemu_make_spin(qemu, &patch, spare_code(engine) | engine->mode, error) ||
        !qemu_move_to(qemu, spare_code(engine), error) || !switch_thread(qemu, held, error) ||
        !qemu_move_to(qemu, qemu->held_pc, error) || !qemu_remove_patch(qemu, &qemu->held_at, error) ||
        !switch_thread(qemu, thread, error) || !qemu_remove_patch(qemu, &patch, error))
        return false;
    engine->signal = signal;
    return !qemu_is_stopped(qemu) || engine_restore(engine, &saved, error);
}

/* Runs from a load-exclusive to just after its store, or to where a branch leaves the sequence. */
static bool step_exclusive(struct qemu *qemu, GError **error)
{
    uint64_t stops[MAX_EXCLUSIVE_INSTRUCTIONS + 1];
    uint64_t start = engine_pc(&qemu->engine);
    uint64_t end = start;
    size_t count = 0, outside = 0;
    bool found = false;

    for (size_t i = 0; i < MAX_EXCLUSIVE_INSTRUCTIONS && !found; i++) {
        struct instruction instruction = engine_decode(&qemu->engine, end);

        if (instruction.kind == INSTRUCTION_BRANCH)
            stops[count++] = end + instruction.displacement;
        else if (instruction.kind == INSTRUCTION_STORE_EXCLUSIVE)
            found = true;
        else if (i > 0 && instruction.kind != INSTRUCTION_OTHER)
            break;
        end += instruction.size;
    }
    if (!found)
        return qemu_resume_thread(qemu, 's', 0, error);
    for (size_t i = 0; i < count; i++)
        if (stops[i] < start || stops[i] > end)
            stops[outside++] = stops[i];
    stops[outside++] = end;
    return qemu_continue_to(qemu, stops, outside, 0, error);
}

static bool step_any_system_call(struct qemu *qemu, const struct engine_step *request, GError **error)
{
    struct engine *engine = &qemu->engine;
    uint64_t next = engine_pc(engine) + request->instruction.size;

    switch (request->role) {
    case CALL_RT_SIGACTION:
    case CALL_OLD_SIGACTION:
        return step_sigaction(qemu, next, error);
    case CALL_SIGRETURN:
        return request->resume_at ? go_to(qemu, request->resume_at, 0, error)
                                  : qemu_resume_thread(qemu, 's', 0, error);
    case CALL_CLONE:
    case CALL_FORK:
        if (request->role == CALL_CLONE &&
            engine_call_register(engine, SLOT_CALL_ARGUMENTS + engine->execution->clone_flags_argument) &
                CLONE_THREAD)
            return step_new_thread(qemu, next, request->follow_thread, error);
        /* A forked child drops its breakpoints, but would keep a patch and die of a pending step. */
        return qemu_continue_to(qemu, &next, 1, 0, error);
    default:
        return step_system_call(qemu, next, error);
    }
}

static bool step(struct engine *engine, const struct engine_step *request, GError **error)
{
    struct qemu *qemu = (struct qemu *)engine;
    enum instruction_kind kind = request->instruction.kind;

    if (!qemu->knows_handlers && !engine->expects_no_signal && !learn_handlers(qemu, error))
        return false;
    if (!qemu_is_stopped(qemu) || engine->signal)
        return true;
    if (kind == INSTRUCTION_SYSTEM_CALL)
        return step_any_system_call(qemu, request, error);
    /* Each sequence is stepped once, to sample it. Its store then fails, and the retry runs as a whole. */
    if (kind == INSTRUCTION_LOAD_EXCLUSIVE && qemu->store_has_failed) {
        qemu->store_has_failed = false;
        return step_exclusive(qemu, error);
    }
    qemu->store_has_failed |= kind == INSTRUCTION_STORE_EXCLUSIVE;
    qemu->unchanged = ~request->instruction.distant_registers;

    bool has_stepped = qemu_resume_thread(qemu, 's', 0, error);

    qemu->unchanged = 0;
    if (!has_stepped)
        return false;
    if (kind == INSTRUCTION_TRAP && !engine->signal)
        engine->signal = SIGTRAP;
    return true;
}

static bool deliver(struct engine *engine, enum delivery *delivery, GError **error)
{
    struct qemu *qemu = (struct qemu *)engine;
    uint64_t handler = qemu->handlers[engine->signal];
    uint64_t pc = engine_pc(engine);
    uint64_t sp = engine_sp(engine);
    uint64_t first_instruction = arch_plain_address(engine->arch, handler, 0);
    bool is_handled = handler > (uintptr_t)SIG_IGN && first_instruction != pc;
    struct register_block before = engine->block;

    if (!(is_handled ? go_to(qemu, handler, engine->signal, error)
                     : step_onto_spin(qemu, pc | engine->mode, engine->signal, error)))
        return false;
    /* In a block of conditional Thumb instructions, the spin has used up a condition, and may have been
     * skipped. */
    if (engine->mode && !is_handled && qemu_is_stopped(qemu) && engine_sp(engine) == sp &&
        !engine_restore(engine, &before, error))
        return false;
    if (engine_pc(engine) == pc && engine_sp(engine) == sp)
        *delivery = DELIVERY_NO_HANDLER;
    else
        *delivery = engine_pc(engine) == first_instruction ? DELIVERY_AT_HANDLER : DELIVERY_OVERSHOT;
    return true;
}

static bool is_listed(uint64_t address, const uint64_t *addresses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (addresses[i] == address)
            return true;
    return false;
}

static bool run(struct engine *engine, const uint64_t *addresses, size_t count, GError **error)
{
    struct qemu *qemu = (struct qemu *)engine;
    gint64 deadline = engine_deadline(engine);

    qemu->knows_handlers = false;
    if (!qemu_set_breakpoints(qemu, true, addresses, count, error))
        return false;
    while (qemu_is_stopped(qemu)) {
        char request[8] = "c";

        if (engine->signal)
            g_snprintf(request, sizeof request, "C%02x", stub_signal_from_linux(engine->signal));
        if (!qemu_resume(qemu, request, error))
            return false;
        if (!engine->signal && is_listed(engine_pc(engine), addresses, count))
            break;
        if (!engine->signal)
            engine->signal = SIGTRAP;
        if (qemu_is_stopped(qemu) && g_get_monotonic_time() > deadline)
            engine->state = ENGINE_BLOCKED;
    }
    return qemu_set_breakpoints(qemu, false, addresses, count, error) &&
           (!qemu_is_stopped(qemu) || qemu_load_extras(qemu, error));
}

static bool finish_call(struct engine *engine, uint64_t address, GError **error)
{
    return qemu_continue_to((struct qemu *)engine, &address, 1, 0, error);
}

static bool ask_stub(void *engine, const char *request, GString *reply, GError **error)
{
    struct stub *stub = &((struct qemu *)engine)->stub;

    if (!stub_ask(stub, error, "%s", request))
        return false;
    g_string_append_len(reply, stub->reply->str, stub->reply->len);
    return true;
}

static void destroy(struct engine *engine)
{
    /* First, as a QEMU that loses its client goes on and complains of a trap. */
    keeper_finish(&engine->keeper);
    stub_deinit(&((struct qemu *)engine)->stub);
    g_free(((struct qemu *)engine)->emulator);
}

static const struct live_control live = {
    .step = step,
    .deliver = deliver,
    .run = run,
    .finish_call = finish_call,
    .has_other_threads = has_other_threads,
    .release = release,
    .store_block = qemu_store_block,
    .ask_stub = ask_stub,
};

const struct engine_operations qemu_operations = {
    .advance = stepping_advance, .destroy = destroy, .live = &live};
