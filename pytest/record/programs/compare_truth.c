/*
 * usage: compare_truth STUB PLUGIN AGAIN SOME SOME_AGAIN
 *
 * Compares the true stacks of a capture from the stub with those of one from the plugin. A register is left
 * out where it differs in AGAIN, a second capture from the plugin. So are the samples at a pc that has more
 * of them in one capture. Unless a signal comes at that pc, it prints "uneven CAPTURE SAMPLE" for the caller
 * to explain.
 *
 * In the last two captures the plugin has sampled few instructions, and run ahead between them. Each of their
 * stacks that is known must be among the stub's, in the same order.
 */
#include <stdio.h>

#include "harness/samples/capture/layout.h"
#include "harness/samples/capture/records.h"

#define STUB_DESCRIPTORS 2
#define MAX_PID (1 << 22)

enum {
    STUB,
    PLUGIN,
    AGAIN,
    CAPTURES
};

struct truth {
    struct stream_reader *stream;
    uint64_t read; /* samples */
    bool has_next;
    struct stack stack, next;
};

struct visits {
    uint64_t count[CAPTURES], first[CAPTURES];
    bool is_interrupted;
};

static struct truth truths[CAPTURES];
static GHashTable *visits_by_pc;

static void read_next(struct truth *truth)
{
    struct cursor record;

    if (!stream_reader_take(truth->stream, truth->read++, &truth->has_next, &record, NULL) ||
        (truth->has_next && !stack_decode(&record, &truth->next)))
        g_error("a capture is damaged");
}

static void open_truth(struct truth *truth, const char *capture)
{
    g_autofree char *path = g_build_filename(capture, CAPTURE_TRUTH, NULL);

    stream_reader_close(truth->stream);
    memset(truth, 0, sizeof *truth);
    truth->stream = stream_reader_open(path, NULL);
    g_assert(truth->stream);
    read_next(truth);
}

static bool is_about_to_be_interrupted(const struct truth *truth)
{
    const struct frame *now = truth->stack.frames, *next = truth->next.frames;

    return truth->has_next && truth->stack.count > 0 && truth->next.count > 2 &&
           next[1].kind == FRAME_TRAMPOLINE && next[2].pc == now[0].pc && next[2].sp == now[0].sp;
}

static struct visits *visits_of(const struct stack *stack)
{
    gpointer pc = GSIZE_TO_POINTER(stack->count ? stack->frames[0].pc : UINT64_MAX);

    if (!g_hash_table_contains(visits_by_pc, pc))
        g_hash_table_insert(visits_by_pc, pc, g_new0(struct visits, 1));
    return g_hash_table_lookup(visits_by_pc, pc);
}

static bool is_left_out(const struct visits *visits)
{
    return visits->count[STUB] != visits->count[PLUGIN];
}

static bool advance(struct truth *truth, bool skips)
{
    do {
        if (!truth->has_next)
            return false;
        memcpy(&truth->stack, &truth->next,
               offsetof(struct stack, frames) + truth->next.count * sizeof(struct frame));
        read_next(truth);
        if (is_about_to_be_interrupted(truth))
            visits_of(&truth->stack)->is_interrupted = true;
    } while (skips && is_left_out(visits_of(&truth->stack)));
    return true;
}

/* A descriptor, or a pid whose low byte an instruction has replaced, which two runs in a row may well share.
 */
static bool can_be_chance(uint64_t stub, uint64_t plugin)
{
    return stub - plugin == STUB_DESCRIPTORS ||
           (stub < MAX_PID && plugin < MAX_PID && (uint8_t)stub == (uint8_t)plugin);
}

static bool frames_agree(size_t index)
{
    const struct frame *stub = &truths[STUB].stack.frames[index],
                       *plugin = &truths[PLUGIN].stack.frames[index];
    const struct frame *again = &truths[AGAIN].stack.frames[index];

    if (stub->pc != plugin->pc || stub->has_sp != plugin->has_sp || stub->sp != plugin->sp ||
        stub->kind != plugin->kind || stub->registers.known != plugin->registers.known)
        return false;
    for (uint64_t left = stub->registers.known; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);
        uint64_t value = plugin->registers.value[number];

        if (value != stub->registers.value[number] && value == again->registers.value[number] &&
            !can_be_chance(stub->registers.value[number], value))
            return false;
    }
    return true;
}

static bool stacks_agree(void)
{
    const struct stack *stub = &truths[STUB].stack, *plugin = &truths[PLUGIN].stack;
    bool agree = stub->count == plugin->count && strcmp(stub->stop, plugin->stop) == 0;

    for (size_t i = 0; agree && i < stub->count; i++)
        agree = frames_agree(i);
    return agree;
}

static void print_if_uneven(G_GNUC_UNUSED gpointer pc, gpointer data, G_GNUC_UNUSED gpointer nothing)
{
    const struct visits *visits = data;
    int capture = visits->count[STUB] ? STUB : PLUGIN;

    if (is_left_out(visits) && !visits->is_interrupted)
        printf("uneven %d %" PRIu64 "\n", capture, visits->first[capture]);
}

static void count_visits(int capture, const char *path)
{
    for (open_truth(&truths[capture], path); advance(&truths[capture], false);) {
        struct visits *visits = visits_of(&truths[capture].stack);

        if (visits->count[capture]++ == 0)
            visits->first[capture] = truths[capture].read - 2;
    }
}

static bool find_among_stubs(void)
{
    while (advance(&truths[STUB], true))
        if (stacks_agree())
            return true;
    return false;
}

static bool compare(const char *stub, char **plugins, bool has_all)
{
    open_truth(&truths[STUB], stub);
    open_truth(&truths[PLUGIN], plugins[0]);
    open_truth(&truths[AGAIN], plugins[1]);
    while (advance(&truths[PLUGIN], true) && advance(&truths[AGAIN], true)) {
        if (has_all ? advance(&truths[STUB], true) && stacks_agree()
                    : truths[PLUGIN].stack.count == 0 || find_among_stubs())
            continue;
        fprintf(stderr, "sample %" PRIu64 " of %s is not the stub's\n", truths[PLUGIN].read - 2, plugins[0]);
        return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    g_assert(argc == 6);
    visits_by_pc = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    count_visits(STUB, argv[1]);
    count_visits(PLUGIN, argv[2]);
    g_hash_table_foreach(visits_by_pc, print_if_uneven, NULL);
    return !compare(argv[1], argv + 2, true) || !compare(argv[1], argv + 4, false);
}
