/* Makes events of the plugin's records, which sum up a run of instructions. */
#include "harness/record/engines/plugin.h"
#include "harness/system/message.h"

/* A siginfo and the start of a ucontext come before a signal's saved registers. */
#define MAX_CONTEXT_OFFSET 512
/* An instruction that does not load SP moves it by less than this. */
#define MAX_SP_STEP (1 << 24)
/* A return may take every register off the stack. */
#define MAX_POPPED_BY_RETURN 64
/*
 * The kernel sets no more registers than these for a handler: its arguments, pc, SP, link and frame pointer.
 */
#define REGISTERS_SET_FOR_HANDLER 8

static bool report(struct plugin_engine *plugin, struct event event, GError **error)
{
    event.registers = &plugin->current->registers;
    return engine_report(&plugin->engine, event, error);
}

_Static_assert(MIRRORED_BELOW_SP >= BELOW_SP_REACH, "a sample keeps so many bytes below SP");

static void take_mirrored_stack(struct plugin_engine *plugin, const uint8_t *changes, size_t changed)
{
    struct engine *engine = &plugin->engine;
    struct receiver *receiver = plugin->current;
    uint64_t start = engine_sp(engine) - MIRRORED_BELOW_SP, size = engine->stack_end - start;

    if (!receiver->mirror)
        receiver->mirror = g_malloc(MIRROR_BYTES);
    engine->copies[0] =
        (struct memory_range){start, size, memcpy(receiver->mirror + MIRROR_BYTES - size, changes, changed)};
    engine->copies[1] = (struct memory_range){0};
}

void plugin_take_registers(struct plugin_engine *plugin, const struct record *record)
{
    struct registers *registers = &plugin->current->registers;
    const uint64_t *values = (const uint64_t *)(record + 1);
    struct engine *engine = &plugin->engine;

    for (uint64_t left = record->changed; left; left &= left - 1)
        registers->value[__builtin_ctzll(left)] = *values++;
    registers->value[engine->pc] = record->pc;
    engine->is_ahead = !(record->flags & RECORD_PAUSES);
    if (record->flags & (RECORD_PAUSES | RECORD_IS_SAMPLE)) {
        registers->known = arch_all_registers(engine->arch);
        engine->registers = *registers;
        engine->mode = record->mode;
        if (engine->is_ahead)
            take_mirrored_stack(plugin, (const uint8_t *)values, record->lower_size);
        return;
    }
    registers->known = plugin->preserved | register_bit(record->link);
    engine->copies[0] =
        (struct memory_range){registers->value[engine->sp], record->lower_size, (const uint8_t *)values};
    engine->copies[1] = (struct memory_range){record->frame_end - record->upper_size, record->upper_size,
                                              (const uint8_t *)values + record->lower_size};
}

/* Reports instructions that transfer no control, and that have led from `known` to the thread's registers. */
static bool report_run(struct plugin_engine *plugin, struct registers *known, uint64_t sp, GError **error)
{
    struct registers *registers = &plugin->current->registers;
    unsigned number = plugin->engine.sp;

    registers->value[number] = sp;
    if (!report(plugin, (struct event){EVENT_INSTRUCTION, .before = known}, error))
        return false;
    known->value[number] = sp;
    return true;
}

static bool changes_frame(const struct record *record, uint64_t pc)
{
    if (record->kind == INSTRUCTION_BRANCH || record->may_be_skipped)
        return record->kind != INSTRUCTION_OTHER && pc != record->from + record->instruction_size;
    return record->kind == INSTRUCTION_CALL || record->kind == INSTRUCTION_RETURN ||
           record->kind == INSTRUCTION_INDIRECT_JUMP || record->kind == INSTRUCTION_LOAD_SP;
}

/* A wrong reading of SP or of the link register would show at the first call. */
static bool check_first_call(struct plugin_engine *plugin, const struct record *record, GError **error)
{
    const struct engine *engine = &plugin->engine;
    const struct arch_register *link = arch_register_by_role(engine->arch, ROLE_LINK);
    const struct registers *registers = &plugin->current->registers;
    uint64_t address;

    plugin->has_seen_call = true;
    if (link)
        address = registers->value[record->link == NO_REGISTER ? link->number : record->link];
    else
        engine_read_word(engine, registers->value[engine->sp], &address);
    return arch_plain_address(engine->arch, address, 0) == record->from + record->instruction_size ||
           fail(error, "the plugin misreads the registers of QEMU %s; use --engine qemu", engine->version);
}

/* `known` holds the registers of the thread's last event. */
static bool report_move(struct plugin_engine *plugin, const struct record *record, struct registers *known,
                        GError **error)
{
    const struct engine *engine = &plugin->engine;
    struct registers *registers = &plugin->current->registers;
    uint64_t pc = registers->value[engine->pc], sp = registers->value[engine->sp];
    bool is_event_itself = changes_frame(record, pc);
    uint64_t run_end = is_event_itself ? record->sp_before : sp;
    struct instruction instruction = {
        .kind = record->kind, .size = record->instruction_size, .popped = record->popped};
    uint64_t link = record->kind == INSTRUCTION_CALL ? plugin->link_bit : 0;

    if (record->sp_peak > MAX(known->value[engine->sp], run_end) &&
        !report_run(plugin, known, record->sp_peak, error))
        return false;
    if ((known->value[engine->sp] != run_end || (record->changed & plugin->callee_values & ~link)) &&
        !report_run(plugin, known, run_end, error))
        return false;
    registers->value[engine->sp] = sp;
    if (!is_event_itself)
        return true;
    known->value[engine->pc] = record->from;
    if (record->link != NO_REGISTER)
        instruction.link = arch_register_by_number(engine->arch, record->link)->name;
    if (record->kind == INSTRUCTION_CALL && !plugin->has_seen_call &&
        !check_first_call(plugin, record, error))
        return false;
    return report(plugin, (struct event){EVENT_INSTRUCTION, .before = known, .instruction = instruction},
                  error);
}

/* Whether a thread that was interrupted at this pc can have come there by the record's instruction alone. */
static bool is_next_to(const struct record *record, const struct registers *interrupted,
                       const struct engine *engine)
{
    uint64_t pc = interrupted->value[engine->pc];

    if (pc == record->from || pc == record->from + record->instruction_size)
        return true;
    /* Otherwise a second signal has come before the first handler began. */
    return changes_frame(record, pc) && record->kind != INSTRUCTION_LOAD_SP &&
           interrupted->value[engine->sp] - record->sp_before + engine->arch->word_size <=
               engine->arch->word_size + MAX_POPPED_BY_RETURN + record->popped;
}

static uint64_t resume_address(const struct engine *engine)
{
    return arch_plain_address(engine->arch, engine->listener.resume_address(engine->listener.data), 0);
}

static bool can_follow(const struct engine *engine, const struct record *record,
                       const struct registers *interrupted)
{
    uint64_t pc = interrupted->value[engine->pc], sp = interrupted->value[engine->sp];

    /* QEMU puts a system call off if a signal is waiting. */
    if (record->type == RECORD_SIGRETURN && pc != record->from)
        return pc == resume_address(engine);
    return is_next_to(record, interrupted, engine) &&
           (record->kind == INSTRUCTION_LOAD_SP || sp - record->sp_before + MAX_SP_STEP < 2 * MAX_SP_STEP);
}

/*
 * The plugin never sees the interrupted registers, but the handler starts with nearly all of them. So the
 * saved context is the place that matches the handler's registers best, and has a pc and an SP that the
 * thread could have had.
 */
static bool find_interrupted(const struct plugin_engine *plugin, const struct record *record,
                             struct registers *interrupted)
{
    const struct engine *engine = &plugin->engine;
    const struct arch *arch = engine->arch;
    struct register_list layout = arch_register_list(arch, engine->execution->signal_context);
    uint8_t bytes[MAX_CONTEXT_OFFSET + MAX_LISTED_REGISTERS * sizeof(uint64_t)];
    size_t size = engine_read(engine, engine_sp(engine), bytes, sizeof bytes);
    int best = (int)arch->register_count - REGISTERS_SET_FOR_HANDLER - 1;
    bool is_found = false;

    for (size_t offset = 0; offset <= MAX_CONTEXT_OFFSET && offset + layout.count * arch->word_size <= size;
         offset += arch->word_size) {
        struct registers saved = {0};
        int matches = 0;

        for (size_t i = 0; i < layout.count; i++) {
            if (layout.numbers[i] == NO_REGISTER)
                continue;
            registers_set(&saved, layout.numbers[i],
                          arch_load_word(arch, bytes + offset + i * arch->word_size));
            matches += saved.value[layout.numbers[i]] == engine->registers.value[layout.numbers[i]];
        }
        if (matches > best && saved.value[engine->sp] && can_follow(engine, record, &saved)) {
            best = matches;
            *interrupted = saved;
            is_found = true;
        }
    }
    return is_found;
}

static bool report_signal(struct plugin_engine *plugin, const struct record *record, struct registers *known,
                          GError **error)
{
    const struct engine *engine = &plugin->engine;
    struct registers *registers = &plugin->current->registers, interrupted;
    struct record before_signal = *record;

    if (!find_interrupted(plugin, record, &interrupted))
        return report(plugin, (struct event){.kind = EVENT_GAP}, error);

    bool is_sigreturn = record->type == RECORD_SIGRETURN && interrupted.value[engine->pc] != record->from;

    /* An instruction that faults has not run. */
    if (interrupted.value[engine->pc] == record->from)
        before_signal.kind = INSTRUCTION_OTHER;
    *registers = interrupted;
    if (is_sigreturn ? !report(plugin, (struct event){.kind = EVENT_SIGRETURN}, error)
                     : !report_move(plugin, &before_signal, known, error))
        return false;
    *registers = engine->registers;
    return report(plugin, (struct event){EVENT_SIGNAL, .before = &interrupted}, error);
}

/* Another signal may come before the first instruction after a sigreturn. */
static bool report_sigreturn(struct plugin_engine *plugin, const struct record *record,
                             struct registers *known, GError **error)
{
    const struct engine *engine = &plugin->engine;

    /* This event says nothing new, but makes the thread the listener's current one. */
    if (!report(plugin, (struct event){EVENT_INSTRUCTION, .before = &plugin->current->registers}, error))
        return false;

    uint64_t resume_at = resume_address(engine);

    if (!resume_at || resume_at == record->pc)
        return report(plugin, (struct event){.kind = EVENT_SIGRETURN}, error);
    return report_signal(plugin, record, known, error);
}

bool plugin_report(struct plugin_engine *plugin, const struct record *record, GError **error)
{
    struct registers known = plugin->current->registers;
    const struct channel *channel = plugin->current->channel;
    bool is_fork = record->flags & RECORD_FOLLOWS_FORK;
    bool is_reported = true;

    plugin_take_registers(plugin, record);
    if (is_fork && !report(plugin,
                           (struct event){EVENT_FORK, .parent_process = channel->parent_process,
                                          .parent_thread = channel->parent_thread},
                           error))
        return false;
    if (record->type == RECORD_START)
        is_reported = report(plugin, (struct event){.kind = EVENT_THREAD_START}, error);
    else if (record->type == RECORD_SIGNAL)
        is_reported = report_signal(plugin, record, &known, error);
    else if (record->type == RECORD_SIGRETURN)
        is_reported = report_sigreturn(plugin, record, &known, error);
    else if (!is_fork)
        is_reported = report_move(plugin, record, &known, error);
    return is_reported &&
           (!(record->flags & RECORD_FOLLOWS_MAPPING) ||
            report(plugin, (struct event){.kind = EVENT_MAPPINGS}, error)) &&
           (!(record->flags & (RECORD_PAUSES | RECORD_IS_SAMPLE)) ||
            report(plugin, (struct event){.kind = EVENT_PAUSE}, error));
}
