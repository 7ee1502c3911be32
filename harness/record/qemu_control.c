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

#include "harness/record/qemu.h"
#include "harness/system/message.h"

#define MAX_EXCLUSIVE_INSTRUCTIONS 32
#define SIGNAL_SET_SIZE 8
#define ACTION_SIZE 64
#define LAST_ERRNO 4095

bool qemu_load_registers(struct qemu *qemu, GError **error)
{
    struct engine *engine = &qemu->engine;

    if (!stub_ask(&qemu->stub, error, "g"))
        return false;
    engine->block.size = stub_decode_hex(qemu->stub.reply->str, engine->block.bytes, engine->block.size);
    if (engine->block.size < engine->block_layout.count * engine->arch->word_size)
        return fail(error, "QEMU's stub gave too few registers for %s", engine->arch->name);
    engine_take_block(engine);
    return true;
}

bool qemu_read_register(struct qemu *qemu, unsigned number, uint64_t *value, GError **error)
{
    *value = 0;
    if (!stub_ask(&qemu->stub, error, "p%x", number))
        return false;
    return stub_decode_hex(qemu->stub.reply->str, value, sizeof *value) >= 4 ||
           fail(error, "QEMU's stub cannot read its register %u", number);
}

bool qemu_load_extras(struct qemu *qemu, GError **error)
{
    for (size_t i = 0; i < qemu->engine.extra_count; i++)
        if (!qemu_read_register(qemu, qemu->extra_numbers[i], &qemu->engine.extras[i].value, error))
            return false;
    return true;
}

static bool store_block(struct engine *engine, GError **error)
{
    struct qemu *qemu = (struct qemu *)engine;
    g_autoptr(GString) hex = g_string_new(NULL);

    stub_append_hex(hex, engine->block.bytes, engine->block.size);
    return stub_ask(&qemu->stub, error, "G%s", hex->str);
}

static bool move_to(struct qemu *qemu, uint64_t pc, GError **error)
{
    engine_set_register(&qemu->engine, qemu->engine.pc, pc);
    return store_block(&qemu->engine, error);
}

static bool is_stopped(const struct qemu *qemu)
{
    return qemu->engine.state == ENGINE_STOPPED;
}

/* The stub's socket closes without a word at exec, and when the process is killed outright. */
static bool note_closed(struct engine *engine)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", engine->child.pid);
    g_autofree char *program = g_file_read_link(link, NULL);

    engine->state = program ? ENGINE_REPLACED : ENGINE_KILLED;
    engine->code = SIGKILL;
    return true;
}

/* Sets `thread` and `signal` from the stop. SIGTRAP is taken for the stub's own. */
static bool resume(struct qemu *qemu, const char *request, GError **error)
{
    struct engine *engine = &qemu->engine;
    enum stub_result result = stub_exchange(&qemu->stub, request, engine_deadline(engine), error);
    const char *reply = qemu->stub.reply->str;
    uint8_t number = 0;

    if (result == STUB_FAILED)
        return false;
    if (result == STUB_CLOSED)
        return note_closed(engine);
    if (result == STUB_TIMED_OUT) {
        engine->state = ENGINE_BLOCKED;
        return true;
    }
    if (!reply[0] || !strchr("TWX", reply[0]) || stub_decode_hex(reply + 1, &number, 1) != 1)
        return fail(error, "QEMU's stub answered '%s' to '%s'", reply, request);
    if (reply[0] != 'T') {
        engine->state = reply[0] == 'W' ? ENGINE_EXITED : ENGINE_KILLED;
        engine->code = reply[0] == 'W' ? number : stub_signal_to_linux(number);
        stub_acknowledge(&qemu->stub);
        return true;
    }

    const char *thread = strstr(reply, "thread:");

    if (thread)
        engine->thread = strtol(thread + strlen("thread:"), NULL, 16);
    engine->signal = stub_signal_to_linux(number) == SIGTRAP ? 0 : stub_signal_to_linux(number);
    return qemu_load_registers(qemu, error);
}

/* `action` is 's' or 'c'. A stop of another thread fails, as the current one could no longer be held. */
static bool resume_thread(struct qemu *qemu, char action, int signal, GError **error)
{
    pid_t thread = qemu->engine.thread;
    char request[48];

    if (signal)
        g_snprintf(request, sizeof request, "vCont;%c%02x:%x", g_ascii_toupper(action),
                   stub_signal_from_linux(signal), thread);
    else
        g_snprintf(request, sizeof request, "vCont;%c:%x", action, thread);
    if (!resume(qemu, request, error))
        return false;
    return !is_stopped(qemu) || qemu->engine.thread == thread ||
           fail(error,
                "another thread of the program got a signal, and QEMU's stub can serve only one thread; "
                "use --engine ptrace");
}

static bool set_breakpoints(struct qemu *qemu, bool present, const uint64_t *addresses, size_t count,
                            GError **error)
{
    for (size_t i = 0; i < count && is_stopped(qemu); i++)
        if (!stub_ask(&qemu->stub, error, "%c0,%" PRIx64 ",1", present ? 'Z' : 'z', addresses[i]))
            return false;
    return true;
}

static bool continue_to(struct qemu *qemu, const uint64_t *addresses, size_t count, int signal,
                        GError **error)
{
    return set_breakpoints(qemu, true, addresses, count, error) && resume_thread(qemu, 'c', signal, error) &&
           set_breakpoints(qemu, false, addresses, count, error);
}

/* The stub drops the code that it has translated from these bytes, but older ones refuse read-only pages. */
static bool write_code(struct qemu *qemu, uint64_t address, const void *bytes, size_t size, GError **error)
{
    g_autoptr(GString) hex = g_string_new(NULL);

    stub_append_hex(hex, bytes, size);
    if (!stub_ask(&qemu->stub, error, "M%" PRIx64 ",%zx:%s", address, size, hex->str))
        return false;
    return strcmp(qemu->stub.reply->str, "OK") == 0 || engine_write(&qemu->engine, address, bytes, size) ||
           fail_errno(error, "cannot write to the program's code");
}

/* Nothing is written where there is no memory: the thread will fault there, and so stop. */
static bool apply_patch(struct qemu *qemu, struct patch *patch, uint64_t address, const void *bytes,
                        size_t size, GError **error)
{
    patch->address = address;
    patch->size = engine_read(&qemu->engine, address, patch->original, size) == size ? size : 0;
    return patch->size == 0 || write_code(qemu, address, bytes, size, error);
}

static bool make_spin(struct qemu *qemu, struct patch *patch, uint64_t address, GError **error)
{
    const struct machine_code *jump = &qemu->engine.execution->jump_to_itself;

    return apply_patch(qemu, patch, address, jump->bytes, jump->size, error);
}

static bool remove_patch(struct qemu *qemu, const struct patch *patch, GError **error)
{
    return patch->size == 0 || !is_stopped(qemu) ||
           write_code(qemu, patch->address, patch->original, patch->size, error);
}

static bool step_onto_spin(struct qemu *qemu, uint64_t address, int signal, GError **error)
{
    struct patch patch;

    return make_spin(qemu, &patch, address, error) && resume_thread(qemu, 's', signal, error) &&
           remove_patch(qemu, &patch, error);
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
    uint64_t stops[] = {address, engine_pc(&qemu->engine)};

    if (has_other_threads(&qemu->engine))
        return step_onto_spin(qemu, address, signal, error);
    /* The second stop catches a signal that turns out to be ignored. */
    return continue_to(qemu, stops, signal ? 2 : 1, signal, error);
}

static bool lay_system_call(struct qemu *qemu, struct patch *patch, GError **error)
{
    const struct arch_execution *execution = qemu->engine.execution;
    uint8_t code[sizeof patch->original];

    memcpy(code, execution->system_call.bytes, execution->system_call.size);
    memcpy(code + execution->system_call.size, execution->no_operation.bytes, execution->no_operation.size);
    return apply_patch(qemu, patch, qemu->engine.entry, code,
                       execution->system_call.size + execution->no_operation.size, error);
}

static bool step_system_call(struct qemu *qemu, uint64_t next, GError **error)
{
    struct engine *engine = &qemu->engine;
    uint64_t start = engine_pc(engine);
    struct patch patch;

    if (!lay_system_call(qemu, &patch, error) || !move_to(qemu, engine->entry, error) ||
        !resume_thread(qemu, 's', 0, error) || !remove_patch(qemu, &patch, error))
        return false;
    if (!is_stopped(qemu))
        return true;

    uint64_t progress = engine_pc(engine) - engine->entry;

    /* The stub reports a SIGTRAP of the program's like the end of a step, but before the surplus. */
    if (progress == patch.size)
        qemu->overshoots = true;
    else if (qemu->overshoots && !engine->signal)
        engine->signal = SIGTRAP;
    return move_to(qemu, progress == 0 ? start : next, error) && qemu_load_extras(qemu, error);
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
    const unsigned *slots = engine->call_registers.dwarf;

    for (unsigned signal = 1; signal <= LAST_SIGNAL; signal++) {
        const uint64_t arguments[] = {signal, 0, action, SIGNAL_SET_SIZE};

        engine_set_register(engine, slots[SLOT_CALL_NUMBER],
                            arch_system_call_number(engine->arch, CALL_RT_SIGACTION));
        for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++)
            engine_set_register(engine, slots[SLOT_CALL_ARGUMENTS + i], arguments[i]);
        if (!move_to(qemu, engine->entry, error) || !resume_thread(qemu, 's', 0, error))
            return false;
        if (!is_stopped(qemu) || engine->signal)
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

    if (!lay_system_call(qemu, &patch, error) || !ask_for_handlers(qemu, action, error) ||
        !remove_patch(qemu, &patch, error))
        return false;
    engine_write(engine, action, bytes, size);
    return !is_stopped(qemu) || engine_restore(engine, &saved, error);
}

/* Both threads must be spinning. The one that is told to step stops, and the other one leaves the stub. */
static bool switch_thread(struct qemu *qemu, pid_t thread, GError **error)
{
    g_autofree char *request = g_strdup_printf("vCont;s:%x;c", thread);

    return resume(qemu, request, error);
}

static bool step_new_thread(struct qemu *qemu, uint64_t next, bool follow, GError **error)
{
    struct engine *engine = &qemu->engine;
    pid_t parent = engine->thread;
    struct patch patch;

    if (!make_spin(qemu, &patch, next, error) || !resume_thread(qemu, 's', 0, error))
        return false;

    uint64_t child = engine_call_register(engine, SLOT_CALL_RESULT);

    if (follow && is_stopped(qemu) && engine_pc(engine) == next && !engine->signal &&
        child < arch_word(engine->arch, -LAST_ERRNO)) {
        qemu->held_pc = next;
        engine->held_thread = parent;
        if (!make_spin(qemu, &qemu->held_at, engine->entry + sizeof patch.original, error) ||
            !move_to(qemu, qemu->held_at.address, error) || !switch_thread(qemu, child, error))
            return false;
    }
    return remove_patch(qemu, &patch, error);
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
    if (!make_spin(qemu, &patch, engine->entry, error) || !move_to(qemu, engine->entry, error) ||
        !switch_thread(qemu, held, error) || !move_to(qemu, qemu->held_pc, error) ||
        !remove_patch(qemu, &qemu->held_at, error) || !switch_thread(qemu, thread, error) ||
        !remove_patch(qemu, &patch, error))
        return false;
    engine->signal = signal;
    return !is_stopped(qemu) || engine_restore(engine, &saved, error);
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
        return resume_thread(qemu, 's', 0, error);
    for (size_t i = 0; i < count; i++)
        if (stops[i] < start || stops[i] > end)
            stops[outside++] = stops[i];
    stops[outside++] = end;
    return continue_to(qemu, stops, outside, 0, error);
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
                                  : resume_thread(qemu, 's', 0, error);
    case CALL_CLONE:
    case CALL_FORK:
        if (request->role == CALL_CLONE && engine_call_register(engine, SLOT_CALL_ARGUMENTS) & CLONE_THREAD)
            return step_new_thread(qemu, next, request->follow_thread, error);
        /* A forked child drops its breakpoints, but would keep a patch and die of a pending step. */
        return continue_to(qemu, &next, 1, 0, error);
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
    if (!is_stopped(qemu) || engine->signal)
        return true;
    if (kind == INSTRUCTION_SYSTEM_CALL)
        return step_any_system_call(qemu, request, error);
    /* Each sequence is stepped once, to sample it. Its store then fails, and the retry runs as a whole. */
    if (kind == INSTRUCTION_LOAD_EXCLUSIVE && qemu->store_has_failed) {
        qemu->store_has_failed = false;
        return step_exclusive(qemu, error);
    }
    qemu->store_has_failed |= kind == INSTRUCTION_STORE_EXCLUSIVE;
    if (!resume_thread(qemu, 's', 0, error))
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
    bool is_handled = handler > (uintptr_t)SIG_IGN && handler != pc;

    if (!(is_handled ? go_to(qemu, handler, engine->signal, error)
                     : step_onto_spin(qemu, pc, engine->signal, error)))
        return false;
    if (engine_pc(engine) == pc && engine_sp(engine) == sp)
        *delivery = DELIVERY_NO_HANDLER;
    else
        *delivery = engine_pc(engine) == handler ? DELIVERY_AT_HANDLER : DELIVERY_OVERSHOT;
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
    if (!set_breakpoints(qemu, true, addresses, count, error))
        return false;
    while (is_stopped(qemu)) {
        char request[8] = "c";

        if (engine->signal)
            g_snprintf(request, sizeof request, "C%02x", stub_signal_from_linux(engine->signal));
        if (!resume(qemu, request, error))
            return false;
        if (!engine->signal && is_listed(engine_pc(engine), addresses, count))
            break;
        if (!engine->signal)
            engine->signal = SIGTRAP;
        if (is_stopped(qemu) && g_get_monotonic_time() > deadline)
            engine->state = ENGINE_BLOCKED;
    }
    return set_breakpoints(qemu, false, addresses, count, error) &&
           (!is_stopped(qemu) || qemu_load_extras(qemu, error));
}

static bool finish_call(struct engine *engine, uint64_t address, GError **error)
{
    return continue_to((struct qemu *)engine, &address, 1, 0, error);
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
    child_finish(&engine->child, 0);
    stub_deinit(&((struct qemu *)engine)->stub);
}

const struct engine_operations qemu_operations = {
    .step = step,
    .deliver = deliver,
    .run = run,
    .finish_call = finish_call,
    .has_other_threads = has_other_threads,
    .release = release,
    .store_block = store_block,
    .ask_stub = ask_stub,
    .destroy = destroy,
};
