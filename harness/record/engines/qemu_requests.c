/* Single requests to QEMU's stub: registers, resuming, breakpoints and patches. */
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/record/engines/qemu.h"
#include "harness/system/message.h"

bool qemu_load_registers(struct qemu *qemu, GError **error)
{
    struct engine *engine = &qemu->engine;

    if (!stub_ask(&qemu->stub, error, "g"))
        return false;
    if (stub_decode_hex(qemu->stub.reply->str, engine->block.bytes, engine->block.size) < engine->block.size)
        return fail(error, "QEMU's stub gave too few registers for %s", engine->arch->name);
    engine_take_block(engine);
    /* Each of the others costs as much as the step itself. */
    for (uint64_t left = arch_all_registers(engine->arch) & ~engine->in_block & ~qemu->unchanged; left;
         left &= left - 1) {
        const struct arch_register *entry = arch_register_by_number(engine->arch, __builtin_ctzll(left));
        uint64_t value;

        if (!qemu_read_register(qemu, entry->stub, &value, error))
            return false;
        registers_set(&engine->registers, entry->number, value);
    }
    return true;
}

bool qemu_read_register(struct qemu *qemu, unsigned number, uint64_t *value, GError **error)
{
    *value = 0;
    if (!stub_ask(&qemu->stub, error, "p%x", number))
        return false;

    uint8_t bytes[sizeof *value];
    size_t size = stub_decode_hex(qemu->stub.reply->str, bytes, sizeof bytes);

    if (size < 4)
        return fail(error, "QEMU's stub cannot read its register %u", number);
    *value = load_unsigned(bytes, size, qemu->engine.arch->is_big_endian);
    return true;
}

bool qemu_load_extras(struct qemu *qemu, GError **error)
{
    for (size_t i = 0; i < qemu->engine.extra_count; i++)
        if (!qemu_read_register(qemu, qemu->extra_numbers[i], &qemu->engine.extras[i].value, error))
            return false;
    return true;
}

bool qemu_store_block(struct engine *engine, GError **error)
{
    struct qemu *qemu = (struct qemu *)engine;
    g_autoptr(GString) hex = g_string_new(NULL);

    stub_append_hex(hex, engine->block.bytes, engine->block.size);
    return stub_ask(&qemu->stub, error, "G%s", hex->str);
}

bool qemu_move_to(struct qemu *qemu, uint64_t pc, GError **error)
{
    struct engine *engine = &qemu->engine;
    size_t flags = qemu->flags_offset + engine->execution->branch_type.byte;

    /* The thread may have just made an indirect branch, and our code starts with no landing pad. */
    if (flags < engine->block.size)
        engine->block.bytes[flags] &= ~engine->execution->branch_type.bits;
    engine_set_register(engine, engine->pc, pc);
    return qemu_store_block(engine, error);
}

char *qemu_running_program(const struct qemu *qemu)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", qemu->engine.process);

    return g_file_read_link(link, NULL);
}

/* The stub's socket closes without a word at exec, and when the process is killed outright. */
static bool note_closed(struct qemu *qemu, GError **error)
{
    struct engine *engine = &qemu->engine;
    g_autofree char *program = qemu_running_program(qemu);

    engine->is_lost = g_strcmp0(program, qemu->emulator) == 0;
    if (engine->is_lost)
        return fail(error, "the program closed the descriptor of QEMU's stub; use --engine ptrace");

    /* A program that exec has started may be over already. */
    siginfo_t end = {0};

    if (!program)
        TEMP_FAILURE_RETRY(waitid(P_PID, engine->keeper.pid, &end, WEXITED | WNOWAIT));
    engine->state = end.si_code == CLD_KILLED ? ENGINE_KILLED : ENGINE_REPLACED;
    engine->code = end.si_status;
    return true;
}

bool qemu_resume(struct qemu *qemu, const char *request, GError **error)
{
    struct engine *engine = &qemu->engine;
    enum stub_result result = stub_exchange(&qemu->stub, request, engine_deadline(engine), error);
    const char *reply = qemu->stub.reply->str;
    uint8_t number = 0;

    if (result == STUB_FAILED)
        return false;
    if (result == STUB_CLOSED)
        return note_closed(qemu, error);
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

bool qemu_resume_thread(struct qemu *qemu, char action, int signal, GError **error)
{
    pid_t thread = qemu->engine.thread;
    char request[48];

    if (signal)
        g_snprintf(request, sizeof request, "vCont;%c%02x:%x", g_ascii_toupper(action),
                   stub_signal_from_linux(signal), thread);
    else
        g_snprintf(request, sizeof request, "vCont;%c:%x", action, thread);
    if (!qemu_resume(qemu, request, error))
        return false;
    qemu->engine.is_lost = qemu_is_stopped(qemu) && qemu->engine.thread != thread;
    return !qemu->engine.is_lost ||
           fail(error,
                "another thread stopped with signal %d (%s), and QEMU's stub can serve only one; "
                "use --engine ptrace",
                qemu->engine.signal ? qemu->engine.signal : SIGTRAP,
                g_strsignal(qemu->engine.signal ? qemu->engine.signal : SIGTRAP));
}

bool qemu_set_breakpoints(struct qemu *qemu, bool present, const uint64_t *addresses, size_t count,
                          GError **error)
{
    for (size_t i = 0; i < count && qemu_is_stopped(qemu); i++)
        if (!stub_ask(&qemu->stub, error, "%c0,%" PRIx64 ",1", present ? 'Z' : 'z', addresses[i]))
            return false;
    return true;
}

bool qemu_continue_to(struct qemu *qemu, const uint64_t *addresses, size_t count, int signal, GError **error)
{
    return qemu_set_breakpoints(qemu, true, addresses, count, error) &&
           qemu_resume_thread(qemu, 'c', signal, error) &&
           qemu_set_breakpoints(qemu, false, addresses, count, error);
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

bool qemu_apply_patch(struct qemu *qemu, struct patch *patch, uint64_t address, const void *bytes,
                      size_t size, GError **error)
{
    patch->address = address;
    patch->size = engine_read(&qemu->engine, address, patch->original, size) == size ? size : 0;
    return patch->size == 0 || write_code(qemu, address, bytes, size, error);
}

bool qemu_make_spin(struct qemu *qemu, struct patch *patch, uint64_t address, GError **error)
{
    const struct arch *arch = qemu->engine.arch;
    const struct machine_code *jump =
        &qemu->engine.execution->snippets[arch_mode_of(arch, address)].jump_to_itself;

    return qemu_apply_patch(qemu, patch, arch_plain_address(arch, address, 0), jump->bytes, jump->size,
                            error);
}

bool qemu_remove_patch(struct qemu *qemu, const struct patch *patch, GError **error)
{
    return patch->size == 0 || !qemu_is_stopped(qemu) ||
           write_code(qemu, patch->address, patch->original, patch->size, error);
}
