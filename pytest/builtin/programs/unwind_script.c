/*
 * Drives libunwindiff for the tests. Each line of stdin is one command, with tabs and hex numbers:
 *
 *     create MACHINE WORD_SIZE STRICT CACHE_LIMIT
 *     map KIND START END FILE_OFFSET PATH DEBUG_ROOT
 *     unmap START END
 *     register NUMBER VALUE | memory ADDRESS FILE | extra NAME VALUE
 *     unwind CAPACITY
 *
 * `unwind` prints the fast path's answer and then the full path's, and forgets the sample.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "unwinders/builtin/unwindiff.h"

#define MAX_PARTS 8
#define MAX_MEMORY_SIZE (1 << 20)

static struct unwindiff_space *space;
static uint64_t values[64];
static struct unwindiff_memory memory[MAX_PARTS];
static struct unwindiff_extra extras[MAX_PARTS];
static struct unwindiff_sample sample = {
    .size = sizeof sample, .registers = values, .memory = memory, .extras = extras};

static const char *word(void)
{
    const char *found = strtok(NULL, "\t\n");

    if (!found)
        errx(2, "a command lacks an argument");
    return found;
}

static uint64_t number(void)
{
    return strtoull(word(), NULL, 16);
}

static void create(void)
{
    struct unwindiff_options options = {.size = sizeof options};

    options.elf_machine = number();
    options.word_size = number();
    options.strict = number();
    options.cache_limit = number();
    space = unwindiff_create(&options);
    if (!space)
        err(1, "unwindiff_create");
}

static void map(void)
{
    struct unwindiff_mapping mapping = {.size = sizeof mapping};

    mapping.kind = number();
    mapping.start = number();
    mapping.end = number();
    mapping.file_offset = number();
    mapping.path = word();
    mapping.debug_root = word();
    if (unwindiff_map(space, &mapping) != 0)
        errx(1, "unwindiff_map failed");
}

static void add_memory(void)
{
    static char buffer[MAX_MEMORY_SIZE];
    struct unwindiff_memory *range = &memory[sample.memory_count++];

    range->address = number();

    FILE *file = fopen(word(), "rb");

    if (!file)
        err(2, "memory");
    range->size = fread(buffer, 1, sizeof buffer, file);
    fclose(file);
    /* An exact copy, so that AddressSanitizer sees a read past its end. */
    range->bytes = range->size ? memcpy(malloc(range->size), buffer, range->size) : NULL;
}

static void print_unwind(size_t capacity, bool with_registers)
{
    struct unwindiff_stack stack = {
        .size = sizeof stack,
        .capacity = capacity,
        .frames = calloc(capacity, sizeof *stack.frames),
        .registers = with_registers ? calloc(capacity, sizeof *stack.registers) : NULL,
    };
    enum unwindiff_stop stop = unwindiff_unwind(space, &sample, &stack);

    for (size_t i = 0; i < stack.count; i++) {
        const struct unwindiff_frame *frame = &stack.frames[i];

        printf("frame %" PRIx64 " %d %" PRIx64 " %d %s", frame->pc, frame->has_sp, frame->sp, frame->kind,
               unwindiff_method_name(frame->method));
        for (unsigned n = 0; with_registers && n < 64; n++)
            if (stack.registers[i].known >> n & 1)
                printf(" %u=%" PRIx64, n, stack.registers[i].value[n]);
        putchar('\n');
    }
    printf("stop %s %s\n", unwindiff_stop_name(stop), stack.detail);
    free(stack.frames);
    free(stack.registers);
}

static void unwind(void)
{
    size_t capacity = number();

    print_unwind(capacity, false);
    print_unwind(capacity, true);
    while (sample.memory_count)
        free((void *)memory[--sample.memory_count].bytes);
    while (sample.extra_count)
        free((void *)extras[--sample.extra_count].name);
    sample.known = 0;
}

static void run(const char *command)
{
    if (strcmp(command, "create") == 0) {
        create();
    } else if (strcmp(command, "map") == 0) {
        map();
    } else if (strcmp(command, "unmap") == 0) {
        uint64_t start = number();

        unwindiff_unmap(space, start, number());
    } else if (strcmp(command, "register") == 0) {
        uint64_t index = number();

        values[index] = number();
        sample.known |= UINT64_C(1) << index;
    } else if (strcmp(command, "memory") == 0) {
        add_memory();
    } else if (strcmp(command, "extra") == 0) {
        extras[sample.extra_count].name = strdup(word());
        extras[sample.extra_count++].value = number();
    } else {
        unwind();
    }
}

int main(void)
{
    char line[8192];

    while (fgets(line, sizeof line, stdin))
        run(strtok(line, "\t\n"));
    unwindiff_destroy(space);
    return 0;
}
