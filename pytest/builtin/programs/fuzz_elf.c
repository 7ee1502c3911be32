/*
 * The input is an ELF file, which is unwound at addresses all over its code. This reaches every parser and
 * the instruction readers, and checks that the fast path and the full one agree.
 */
#include <assert.h>
#include <elf.h>
#include <stdlib.h>

#include "pytest/builtin/programs/fuzz.h"
#include "unwinders/builtin/space.h"

#define BASE 0x10000000
#define STACK 0x70000000
#define STACK_WORDS 128
#define SAMPLE_COUNT 24
#define CAPACITY 16

static struct mapped_file input;

/* The linker puts these in place of the real ones, because AddressSanitizer cannot guard a mapped file. */
bool __wrap_mapped_file_init(struct mapped_file *file, const char *path);
void __wrap_mapped_file_deinit(struct mapped_file *file);

bool __wrap_mapped_file_init(struct mapped_file *file, const char *path)
{
    (void)path;
    *file = input;
    return true;
}

void __wrap_mapped_file_deinit(struct mapped_file *file)
{
    (void)file;
}

static void unwind_both_ways(struct unwindiff_space *space, const struct unwindiff_sample *sample)
{
    static struct unwindiff_registers registers[CAPACITY];
    struct unwindiff_frame fast_frames[CAPACITY], full_frames[CAPACITY];
    struct unwindiff_stack fast = {.size = sizeof fast, .capacity = CAPACITY, .frames = fast_frames};
    struct unwindiff_stack full = {
        .size = sizeof full, .capacity = CAPACITY, .frames = full_frames, .registers = registers};
    enum unwindiff_stop fast_stop = unwindiff_unwind(space, sample, &fast);
    enum unwindiff_stop full_stop = unwindiff_unwind(space, sample, &full);

    assert(fast_stop == full_stop && fast.count == full.count);
    for (size_t i = 0; i < fast.count; i++) {
        const struct unwindiff_frame *a = &fast_frames[i], *b = &full_frames[i];

        assert(a->pc == b->pc && a->sp == b->sp && a->kind == b->kind && a->method == b->method);
    }
}

static void unwind_all_over(struct unwindiff_space *space, uint64_t start, uint64_t size)
{
    unsigned word_size = space->arch->word_size;
    uint8_t stack[STACK_WORDS * sizeof(uint64_t)];
    uint64_t values[MAX_REGISTERS];
    struct unwindiff_memory memory = {STACK, STACK_WORDS * word_size, stack};
    struct unwindiff_sample sample = {.size = sizeof sample,
                                      .known = space->roles.all,
                                      .registers = values,
                                      .memory = &memory,
                                      .memory_count = 1};

    for (uint64_t i = 0; i < STACK_WORDS; i++) {
        uint64_t word = i % 3 == 2 ? STACK + (i + 4) * word_size : start + i * 52 % size;

        memcpy(stack + i * word_size, &word, word_size);
    }
    for (uint64_t i = 0; i < SAMPLE_COUNT; i++) {
        for (unsigned number = 0; number < MAX_REGISTERS; number++)
            values[number] = number == space->roles.link ? start + 4 * i : STACK + (i + number) * word_size;
        values[space->roles.sp] = STACK + i % 4 * word_size;
        values[space->roles.pc] = start + (i * size / SAMPLE_COUNT & -4);
        unwind_both_ways(space, &sample);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor header = cursor_make(data, size, "input", "ELF header");
    struct elf_image image;

    input = (struct mapped_file){data, size};
    if (!elf_image_init(&image, &header) || !arch_by_elf(image.machine, image.word_size))
        return 0;

    struct unwindiff_options options = {
        .size = sizeof options, .elf_machine = image.machine, .word_size = image.word_size};
    struct unwindiff_mapping mapping = {
        .size = sizeof mapping, .start = BASE, .end = BASE + size, .path = "input", .debug_path = "input"};
    struct unwindiff_space *space = unwindiff_create(&options);

    if (!space || unwindiff_map(space, &mapping) != 0)
        abort();
    for (uint64_t i = 0; i < image.segments.count; i++) {
        struct elf_segment segment = elf_segment_at(&image, i);

        if (segment.type == PT_LOAD && (segment.flags & PF_X) && segment.size) {
            unwind_all_over(space, BASE + segment.offset, segment.size);
            break;
        }
    }
    unwindiff_destroy(space);
    return 0;
}
