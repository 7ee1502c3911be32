/*
 * shadow_script ARCH [big-endian | thumb]: gives the shadow stacks the events on stdin, with no engine and no
 * program. Then it prints each noted stack, settled, as "PC@SP... STOP". The lines are:
 *
 *   function START SIZE
 *   store ADDRESS WORD
 *   THREAD note
 *   THREAD EVENT [REGISTER=VALUE]...    an event, and the registers that it has changed
 */
#include <err.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#include "harness/record/shadow/shadow.h"

#define MEMORY_SIZE 0x10000
#define MAX_THREADS 4

struct sample {
    struct noted_stack noted;
    uint8_t memory[MEMORY_SIZE];
};

static struct arch arch;
static uint8_t memory[MEMORY_SIZE];
static uint64_t function_starts[MEMORY_SIZE];
static struct registers registers[MAX_THREADS];
static struct shadow *shadows_by_thread[MAX_THREADS];

static size_t read_memory(G_GNUC_UNUSED void *data, uint64_t address, void *into, size_t size)
{
    if (address >= MEMORY_SIZE)
        return 0;
    size = MIN(size, MEMORY_SIZE - address);
    memcpy(into, memory + address, size);
    return size;
}

static uint64_t function_start(G_GNUC_UNUSED void *data, uint64_t address)
{
    return address < MEMORY_SIZE ? function_starts[address] : 0;
}

static bool has_code_at(void *data, uint64_t address)
{
    return function_start(data, address);
}

static uint64_t module_at(void *data, uint64_t address)
{
    return has_code_at(data, address);
}

static uint64_t number(const char *text)
{
    return g_ascii_strtoull(text, NULL, 0);
}

static struct event event_named(const char *name)
{
    static const struct {
        const char *name;
        enum event_kind kind;
        enum instruction_kind instruction;
    } events[] = {
        {"start", EVENT_THREAD_START, INSTRUCTION_OTHER},
        {"gap", EVENT_GAP, INSTRUCTION_OTHER},
        {"signal", EVENT_SIGNAL, INSTRUCTION_OTHER},
        {"sigreturn", EVENT_SIGRETURN, INSTRUCTION_OTHER},
        {"step", EVENT_INSTRUCTION, INSTRUCTION_OTHER},
        {"call", EVENT_INSTRUCTION, INSTRUCTION_CALL},
        {"return", EVENT_INSTRUCTION, INSTRUCTION_RETURN},
        {"branch", EVENT_INSTRUCTION, INSTRUCTION_BRANCH},
        {"jump", EVENT_INSTRUCTION, INSTRUCTION_INDIRECT_JUMP},
        {"load-sp", EVENT_INSTRUCTION, INSTRUCTION_LOAD_SP},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        if (strcmp(events[i].name, name) == 0)
            return (struct event){.kind = events[i].kind,
                                  .instruction = {.kind = events[i].instruction, .size = 4}};
    errx(2, "there is no event %s", name);
}

static void give_event(struct shadows *shadows, unsigned thread, char **words)
{
    struct registers before = registers[thread];
    struct event event = event_named(*words);

    registers[thread].known = arch_all_registers(&arch);
    while (*++words) {
        g_auto(GStrv) sides = g_strsplit(*words, "=", 2);

        registers_set(&registers[thread], arch_register_by_name(&arch, sides[0])->number, number(sides[1]));
    }
    event.process = 1;
    event.thread = thread;
    event.registers = &registers[thread];
    event.before = &before;
    shadows_by_thread[thread] = shadows_take_event(shadows, &event);
}

static void run_line(struct shadows *shadows, GPtrArray *samples, char **words)
{
    if (strcmp(words[0], "function") == 0) {
        for (uint64_t offset = 0; offset < number(words[2]); offset++)
            function_starts[number(words[1]) + offset] = number(words[1]);
    } else if (strcmp(words[0], "store") == 0) {
        arch_store_word(&arch, memory + number(words[1]), number(words[2]));
    } else if (strcmp(words[1], "note") == 0) {
        struct sample *sample = g_new(struct sample, 1);

        shadow_note(shadows_by_thread[number(words[0])], &sample->noted);
        memcpy(sample->memory, memory, sizeof memory);
        g_ptr_array_add(samples, sample);
    } else {
        give_event(shadows, number(words[0]), words + 1);
    }
}

static void print_sample(struct sample *sample)
{
    struct snapshot snapshot = {.range_count = 1, .ranges = {{0, MEMORY_SIZE, sample->memory}}};
    const struct stack *stack = &sample->noted.stack;

    shadow_settle(&snapshot, &sample->noted);
    for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count; frame++)
        printf(frame->has_sp ? "%" PRIx64 "@%" PRIx64 " " : "%" PRIx64 " ", frame->pc, frame->sp);
    puts(stack->stop);
}

int main(int count, char **arguments)
{
    if (count < 2 || !arch_by_name(arguments[1]))
        errx(2, "usage: shadow_script ARCH [big-endian | thumb]");
    arch = *arch_by_name(arguments[1]);
    arch.is_big_endian = g_strcmp0(arguments[2], "big-endian") == 0;
    arch.mode_bits = g_strcmp0(arguments[2], "thumb") == 0;

    struct shadows *shadows = shadows_create(
        &(struct process_view){&arch, read_memory, function_start, has_code_at, module_at, NULL, NULL});
    g_autoptr(GPtrArray) samples = g_ptr_array_new_with_free_func(g_free);
    char line[1024];

    while (fgets(line, sizeof line, stdin)) {
        g_auto(GStrv) words = g_strsplit(g_strstrip(line), " ", -1);

        if (words[0])
            run_line(shadows, samples, words);
    }
    for (guint i = 0; i < samples->len; i++)
        print_sample(samples->pdata[i]);
    shadows_destroy(shadows);
    return 0;
}
