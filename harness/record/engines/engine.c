#include "harness/record/engines/engine.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/system/message.h"

#define STACK_ALIGNMENT 16

void engine_init(struct engine *engine, const struct engine_operations *operations,
                 const struct engine_options *options)
{
    const struct arch *arch = options->program->arch;

    engine->operations = operations;
    engine->live = operations->live;
    engine->options = *options;
    engine->arch = arch;
    engine->execution = arch_execution(arch);
    engine->pc = arch_pc(arch);
    engine->sp = arch_sp(arch);
    engine->call_registers = arch_register_list(arch, engine->execution->system_call_registers);
    engine->memory = -1;
}

void engine_destroy(struct engine *engine)
{
    if (!engine)
        return;
    engine->operations->destroy(engine);
    keeper_finish(&engine->keeper);
    if (engine->memory >= 0)
        close(engine->memory);
    g_free(engine->version);
    g_free(engine);
}

bool engine_spawn(struct engine *engine, const char *const *argv, const struct keeper_options *options,
                  GError **error)
{
    if (!keeper_start(&engine->keeper, argv, options, error))
        return false;
    engine->process = engine->thread = engine->keeper.program;
    return true;
}

void engine_find_stack_end(struct engine *engine)
{
    char name[PATH_MAX] = "";

    /* The program's name is the last thing on the stack. */
    engine_read(engine, engine->stack_end, name, sizeof name - 1);
    engine->stack_end = (engine->stack_end + strlen(name) + PAGE_BYTES) & -PAGE_BYTES;
}

bool engine_open_memory(struct engine *engine, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", engine->process);

    engine->memory = open(path, O_RDWR | O_CLOEXEC);
    return engine->memory >= 0 || fail_errno(error, "cannot open the program's memory, %s", path);
}

static uint64_t word_at(const struct engine *engine, const void *words, size_t index)
{
    return arch_load_word(engine->arch, (const uint8_t *)words + index * engine->arch->word_size);
}

void engine_take_auxiliary_vector(struct engine *engine, const void *bytes, size_t size)
{
    for (size_t i = 0; i + 2 <= size / engine->arch->word_size; i += 2) {
        uint64_t key = word_at(engine, bytes, i);
        uint64_t value = word_at(engine, bytes, i + 1);

        if (key == AT_NULL)
            break;
        if (key == AT_ENTRY)
            engine->entry = arch_plain_address(engine->arch, value, 0);
        else if (key == AT_BASE)
            engine->interpreter_base = value;
        else if (key == AT_SYSINFO_EHDR)
            engine->vdso = value;
        else if (key == AT_EXECFN)
            engine->stack_end = value;
        else if (key == AT_HWCAP)
            engine->hwcap = value;
    }
    if (engine->hwcap & engine->execution->authentication.hwcap)
        engine->pauth_mask = engine->execution->authentication.mask;
}

void engine_place_in_block(struct engine *engine, unsigned number, unsigned offset)
{
    engine->in_block |= register_bit(number);
    engine->block_offsets[number] = offset;
}

void engine_take_block(struct engine *engine)
{
    const uint8_t *bytes = engine->block.bytes;

    for (uint64_t left = engine->in_block; left; left &= left - 1)
        registers_set(&engine->registers, __builtin_ctzll(left),
                      arch_load_word(engine->arch, bytes + engine->block_offsets[__builtin_ctzll(left)]));
    engine->mode =
        execution_mode(engine->execution, arch_load_word(engine->arch, bytes + engine->mode_offset));
}

void engine_set_register(struct engine *engine, unsigned number, uint64_t value)
{
    registers_set(&engine->registers, number, arch_word(engine->arch, value));
    if (engine->in_block & register_bit(number))
        arch_store_word(engine->arch, engine->block.bytes + engine->block_offsets[number], value);
}

bool engine_restore(struct engine *engine, const struct register_block *block, GError **error)
{
    engine->block = *block;
    engine_take_block(engine);
    return engine->live->store_block(engine, error);
}

gint64 engine_deadline(const struct engine *engine)
{
    return g_get_monotonic_time() + engine->options.timeout_seconds * G_TIME_SPAN_SECOND;
}

static size_t read_copies(const struct engine *engine, uint64_t address, void *into, size_t size)
{
    const struct memory_range *lower = &engine->copies[0], *upper = &engine->copies[1];
    bool is_in_upper =
        address - upper->address < upper->size && address + size > lower->address + lower->size;
    const struct memory_range *copy = is_in_upper ? upper : lower;
    uint64_t offset = address - copy->address;

    if (offset >= copy->size)
        return 0;
    size = MIN(size, copy->size - offset);
    memcpy(into, copy->bytes + offset, size);
    return size;
}

size_t engine_read(const struct engine *engine, uint64_t address, void *into, size_t size)
{
    uint64_t last = arch_word(engine->arch, INT64_MAX);

    if (engine->is_ahead)
        return read_copies(engine, address, into, size);
    if (address > last)
        return 0;

    ssize_t count = pread(engine->memory, into, MIN(size, last - address + 1), address + engine->memory_base);

    return MAX(count, 0);
}

bool engine_thread_lives(const struct engine *engine)
{
    uint8_t byte;

    /* The kernel fails a read of an unmapped address, and reads nothing from a process that has ended. */
    return engine->memory >= 0 && pread(engine->memory, &byte, 1, 0) != 0 &&
           syscall(SYS_tgkill, engine->process, engine->thread, 0) == 0;
}

bool engine_read_word(const struct engine *engine, uint64_t address, uint64_t *value)
{
    uint8_t bytes[sizeof *value] = {0};
    bool is_read = engine_read(engine, address, bytes, engine->arch->word_size) == engine->arch->word_size;

    *value = arch_load_word(engine->arch, bytes);
    return is_read;
}

uint64_t engine_first_argument(const struct engine *engine)
{
    struct register_list arguments = arch_register_list(engine->arch, engine->execution->argument_registers);
    uint64_t value;

    if (arguments.count > 0)
        return engine->registers.value[arguments.numbers[0]];
    engine_read_word(engine, engine_sp(engine) + engine->arch->word_size, &value);
    return value;
}

bool engine_write(const struct engine *engine, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(engine->memory, bytes, size, address + engine->memory_base) == (ssize_t)size;
}

struct instruction engine_decode(const struct engine *engine, uint64_t address)
{
    uint8_t code[MAX_INSTRUCTION_SIZE] = {0};

    if (engine_read(engine, address, code, sizeof code) == 0)
        return (struct instruction){.kind = INSTRUCTION_OTHER};
    return engine->execution->decode(code, engine->mode);
}

struct engine_step engine_next_step(const struct engine *engine)
{
    struct engine_step step = {
        .instruction = engine_decode(engine, engine_pc(engine)),
        .follow_thread = engine->follows_threads && !engine->held_thread,
    };

    if (step.instruction.kind == INSTRUCTION_SYSTEM_CALL)
        step.role = arch_role_of_call(engine->arch, step.instruction.call_number,
                                      engine_call_register(engine, SLOT_CALL_NUMBER));
    return step;
}

static bool write_word(const struct engine *engine, uint64_t address, uint64_t value)
{
    uint8_t bytes[sizeof value];

    arch_store_word(engine->arch, bytes, value);
    return engine_write(engine, address, bytes, engine->arch->word_size);
}

/* An unwinder must not be blamed for a signal frame that only QEMU would make. */
static void mark_signal_frame(const struct engine *engine)
{
    uint64_t mark = engine->execution->plain_frame_mark, first;

    if (mark && !engine->is_ahead && engine_read_word(engine, engine_sp(engine), &first) && !first)
        write_word(engine, engine_sp(engine), mark);
}

bool engine_report(struct engine *engine, struct event event, GError **error)
{
    if (event.kind == EVENT_SIGNAL)
        mark_signal_frame(engine);
    event.process = engine->process;
    event.thread = engine->thread;
    event.registers = event.registers ? event.registers : &engine->registers;
    event.signature_mask = engine->pauth_mask;
    return engine->listener.take(engine->listener.data, &event, error);
}

/* The call returns to the entry point, which no thread runs a second time. */
static bool prepare_call(struct engine *engine, uint64_t function, const uint64_t arguments[2],
                         uint64_t stack_top, GError **error)
{
    struct register_list in_registers =
        arch_register_list(engine->arch, engine->execution->argument_registers);
    const struct arch_register *link = arch_register_by_role(engine->arch, ROLE_LINK);
    unsigned word_size = engine->arch->word_size;
    uint64_t sp = (stack_top & -STACK_ALIGNMENT) - STACK_ALIGNMENT;
    bool written = true;

    for (size_t i = 0; i < 2; i++) {
        if (i < in_registers.count)
            engine_set_register(engine, in_registers.numbers[i], arguments[i]);
        else
            written &= write_word(engine, sp + i * word_size, arguments[i]);
    }
    if (link) {
        engine_set_register(engine, link->number, engine->entry);
    } else {
        sp -= word_size;
        written &= write_word(engine, sp, engine->entry);
    }
    if (!written)
        return fail_errno(error, "cannot write to the program's stack");
    engine_set_register(engine, engine->sp, sp);
    engine_set_register(engine, engine->pc, function);
    return engine->live->store_block(engine, error);
}

bool engine_call(struct engine *engine, uint64_t function, const uint64_t arguments[2], uint64_t stack_top,
                 uint64_t *result, GError **error)
{
    struct register_block saved = engine->block;
    int put_off = engine->signal;

    if (!prepare_call(engine, function, arguments, stack_top, error))
        return false;
    do {
        engine->signal = 0;
        if (!engine->live->finish_call(engine, engine->entry, error))
            return false;
        if (engine->state != ENGINE_STOPPED)
            return true;
        if (engine->signal == SIGSEGV || engine->signal == SIGBUS || engine->signal == SIGILL)
            return fail(error, "the code that was loaded into the program crashed with signal %d (%s)",
                        engine->signal, g_strsignal(engine->signal));
        if (engine->signal)
            put_off = engine->signal;
    } while (engine_pc(engine) != engine->entry);
    *result = engine_call_register(engine, SLOT_CALL_RESULT);
    engine->signal = put_off;
    return engine_restore(engine, &saved, error);
}
