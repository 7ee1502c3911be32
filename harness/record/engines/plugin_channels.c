/* Reads the channels of all threads in turn, and notices the end of threads, processes and the program. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#include "harness/record/engines/plugin.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define SPINS_BEFORE_SLEEP 200
#define SLEEP_MILLISECONDS 10
#define SWEEP_INTERVAL (20 * G_TIME_SPAN_MILLISECOND)
/* Within this many bytes of one channel, the others and the clock are not looked at. */
#define TURN_BYTES 16384

static bool has_records(struct receiver *receiver)
{
    if (receiver->readable == receiver->read && receiver->channel->state == CHANNEL_OPEN) {
        uint32_t written = receiver->channel->written;

        if ((int32_t)(written - receiver->read) > 0)
            receiver->readable = written;
    }
    return receiver->readable != receiver->read;
}

static const struct record *next_record(const struct receiver *receiver)
{
    return (const struct record *)(receiver->channel->bytes + receiver->read % CHANNEL_BYTES);
}

static void publish(struct receiver *receiver)
{
    struct channel *channel = receiver->channel;

    channel->read = receiver->read;
    if (channel->writer_sleeps && atomic_exchange(&channel->writer_sleeps, 0))
        futex_wake(&channel->read);
}

static void free_channel(struct plugin_engine *plugin, struct receiver *receiver)
{
    const struct channel *channel = receiver->channel;

    plugin->past_instructions += channel->instructions;
    plugin->engine.unfollowed_execs += channel->is_in_exec;
    if (channel->is_in_exec && (pid_t)channel->process == plugin->engine.keeper.program)
        plugin->is_replaced = true;
    g_free(receiver->mirror);
    *receiver = (struct receiver){.channel = receiver->channel};
    receiver->channel->state = CHANNEL_FREE;
}

/* A thread that has sent its last record may not have seen yet that it can go on, so its channel waits. */
static bool is_gone(const struct channel *channel)
{
    return syscall(SYS_tgkill, channel->process, channel->thread, 0) != 0 && errno == ESRCH;
}

static gboolean process_is_gone(gpointer process, G_GNUC_UNUSED gpointer memory, gpointer engine)
{
    return GPOINTER_TO_INT(process) != ((struct engine *)engine)->process &&
           kill(GPOINTER_TO_INT(process), 0) != 0;
}

static void sweep(struct plugin_engine *plugin)
{
    struct engine *engine = &plugin->engine;
    uint64_t instructions = 0;

    for (uint32_t i = 0; i < plugin->area->channel_count; i++) {
        struct receiver *receiver = &plugin->receivers[i];

        if (receiver->channel->state != CHANNEL_OPEN)
            continue;

        bool is_over = plugin->end != ENGINE_STOPPED || is_gone(receiver->channel);

        if (is_over)
            receiver->readable = receiver->channel->drafted;
        if (is_over && !has_records(receiver))
            free_channel(plugin, receiver);
        else
            instructions += receiver->channel->instructions;
    }
    g_hash_table_foreach_remove(plugin->memories, process_is_gone, engine);
    engine->instructions = plugin->past_instructions + instructions;
    engine->unfollowed_threads = plugin->area->unfollowed_threads;
}

/* Once the program is over, its keeper has ended every process. */
static void look_for_end(struct plugin_engine *plugin)
{
    struct engine *engine = &plugin->engine;
    siginfo_t info = {0};

    if (waitid(P_PID, engine->keeper.pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0) {
        plugin->end = info.si_code == CLD_EXITED ? ENGINE_EXITED : ENGINE_KILLED;
        engine->code = info.si_status;
    } else if (g_get_monotonic_time() > plugin->deadline) {
        plugin->end = ENGINE_BLOCKED;
        keeper_finish(&engine->keeper);
    }
}

static struct receiver *next_with_records(struct plugin_engine *plugin)
{
    uint32_t count = plugin->area->channel_count;
    size_t first = plugin->current ? plugin->current - plugin->receivers + 1 : 0;

    for (size_t i = 0; i < count; i++)
        if (has_records(&plugin->receivers[(first + i) % count]))
            return &plugin->receivers[(first + i) % count];
    return NULL;
}

static bool look_around(struct plugin_engine *plugin, GError **error)
{
    gint64 now = g_get_monotonic_time();

    if (now < plugin->next_sweep)
        return true;
    plugin->next_sweep = now + SWEEP_INTERVAL;
    if (plugin->has_new_samples)
        plugin->deadline = engine_deadline(&plugin->engine);
    plugin->has_new_samples = false;
    if (plugin->end == ENGINE_STOPPED)
        look_for_end(plugin);
    sweep(plugin);
    return interrupt_check(error);
}

static bool switch_to(struct plugin_engine *plugin, struct receiver *receiver, GError **error)
{
    struct engine *engine = &plugin->engine;
    gpointer process = GINT_TO_POINTER(receiver->channel->process), memory;

    if (!g_hash_table_lookup_extended(plugin->memories, process, NULL, &memory)) {
        g_autofree char *path =
            g_strdup_printf("/proc/%u/task/%u/mem", receiver->channel->process, receiver->channel->thread);

        memory = GINT_TO_POINTER(open(path, O_RDWR | O_CLOEXEC));
        /* A process that has ended may still have records. */
        if (GPOINTER_TO_INT(memory) < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
            return fail_errno(error, "cannot open the program's memory");
        g_hash_table_insert(plugin->memories, process, memory);
    }
    plugin->current = receiver;
    engine->memory = GPOINTER_TO_INT(memory);
    engine->process = (pid_t)receiver->channel->process;
    engine->thread = (pid_t)receiver->channel->thread;
    return true;
}

static bool wait_for_records(struct plugin_engine *plugin, GError **error)
{
    struct receiver *receiver;

    for (unsigned spins = 0;; spins++) {
        if (!look_around(plugin, error))
            return false;
        if ((receiver = next_with_records(plugin)))
            return switch_to(plugin, receiver, error);
        if (plugin->end != ENGINE_STOPPED) {
            sweep(plugin);
            plugin->engine.state = plugin->is_replaced ? ENGINE_REPLACED : plugin->end;
            return true;
        }
        if (spins < SPINS_BEFORE_SLEEP) {
            sched_yield();
            continue;
        }
        plugin->area->reader_sleeps = 1;
        if (!next_with_records(plugin))
            futex_wait(&plugin->area->reader_sleeps, 1, SLEEP_MILLISECONDS);
    }
}

/* Lets a thread that has paused go on. */
static void end_turn(struct plugin_engine *plugin)
{
    struct receiver *receiver = plugin->current;

    if (plugin->is_paused) {
        receiver->channel->sampling = plugin->engine.sampling;
        receiver->channel->leeway = plugin->engine.leeway;
    }
    if (receiver && receiver->channel->state == CHANNEL_OPEN)
        publish(receiver);
    plugin->is_paused = false;
}

/* Notes how far each other thread has come. That must be read before the switch, which may depend on it. */
static void let_others_pass(struct plugin_engine *plugin)
{
    plugin->waiting = plugin->current;
    for (uint32_t i = 0; i < plugin->area->channel_count; i++) {
        struct receiver *receiver = &plugin->receivers[i];

        if (receiver->channel->state == CHANNEL_OPEN)
            receiver->readable = receiver->channel->drafted;
    }
}

/* A thread has sent nothing after a record that pauses, so that one can wait. */
static struct receiver *next_to_pass(struct plugin_engine *plugin)
{
    for (uint32_t i = 0; i < plugin->area->channel_count; i++) {
        struct receiver *receiver = &plugin->receivers[i];

        if (receiver->readable != receiver->read && !(next_record(receiver)->flags & RECORD_PAUSES))
            return receiver;
    }
    return g_steal_pointer(&plugin->waiting);
}

static bool keeps_turn(struct plugin_engine *plugin)
{
    struct receiver *receiver = plugin->current;

    return receiver && !plugin->is_paused && has_records(receiver) &&
           receiver->read - atomic_load_explicit(&receiver->channel->read, memory_order_relaxed) < TURN_BYTES;
}

bool plugin_receive(struct plugin_engine *plugin, const struct record **record, GError **error)
{
    *record = NULL;
    if (!plugin->waiting && !keeps_turn(plugin)) {
        end_turn(plugin);
        if (!wait_for_records(plugin, error))
            return false;
        if (plugin->engine.state != ENGINE_STOPPED)
            return true;
    }
    if (!plugin->waiting && next_record(plugin->current)->flags & RECORD_MAY_SWITCH)
        let_others_pass(plugin);
    if (plugin->waiting) {
        struct receiver *next = next_to_pass(plugin);

        if (next != plugin->current) {
            end_turn(plugin);
            if (!switch_to(plugin, next, error))
                return false;
        }
    }
    *record = next_record(plugin->current);
    return true;
}

void plugin_consume(struct plugin_engine *plugin, const struct record *record)
{
    plugin->current->read += record->size;
    plugin->is_paused = record->flags & RECORD_PAUSES;
    plugin->engine.is_sample_due = record->flags & RECORD_IS_SAMPLE;
    plugin->has_new_samples |= plugin->engine.is_sample_due;
    if (!plugin->is_paused)
        return;
    plugin->engine.sampling = plugin->current->channel->sampling;
    plugin->engine.leeway = (struct leeway){0};
}
