/*
 * Samples its own stack from inside qsort(), as a profiler would another process's, and unwinds the copy.
 *
 *     cc -D_GNU_SOURCE -rdynamic example.c $(pkg-config --cflags --libs unwindiff)
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include <unwindiff.h>

#define CAPACITY 64

static struct unwindiff_space *space;
static uint64_t registers[64];
static char stack_copy[16384];
static struct unwindiff_memory memory = {.bytes = stack_copy};
static struct unwindiff_sample sample = {
    .size = sizeof sample, .registers = registers, .memory = &memory, .memory_count = 1};

static void set_register(const char *name, const void *value)
{
    int number = unwindiff_register_named(space, name);

    registers[number] = (uintptr_t)value;
    sample.known |= UINT64_C(1) << number;
}

/* Records its caller's state as it will be when this function has returned. */
__attribute__((noinline, no_sanitize("address"))) static void take_sample(void)
{
    const volatile char *sp = __builtin_dwarf_cfa();
    /* The kernel puts these random bytes above the outermost frame. */
    size_t size = getauxval(AT_RANDOM) - (uintptr_t)sp;

    set_register("pc", __builtin_return_address(0));
    set_register("sp", (const void *)sp);
    set_register("fp", *(void **)__builtin_frame_address(0));
    memory.address = (uintptr_t)sp;
    for (memory.size = 0; memory.size < size && memory.size < sizeof stack_copy; memory.size++)
        stack_copy[memory.size] = sp[memory.size];
}

int compare_numbers(const void *a, const void *b);
int compare_numbers(const void *a, const void *b)
{
    take_sample();
    return *(const int *)a - *(const int *)b;
}

static void map_code(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[PATH_MAX + 128], permissions[5];

    while (maps && fgets(line, sizeof line, maps)) {
        struct unwindiff_mapping mapping = {.size = sizeof mapping};

        line[strcspn(line, "\n")] = '\0';
        mapping.path = strchr(line, '/');
        mapping.kind = mapping.path ? UNWINDIFF_MAPPING_ELF : UNWINDIFF_MAPPING_ANONYMOUS;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64, &mapping.start, &mapping.end, permissions,
                   &mapping.file_offset) == 4 &&
            permissions[2] == 'x')
            unwindiff_map(space, &mapping);
    }
    if (maps)
        fclose(maps);
}

static void print_frame(const struct unwindiff_frame *frame)
{
    uintptr_t address = frame->pc - (frame->kind == UNWINDIFF_KIND_RETURN);
    Dl_info place = {0};

    dladdr((const void *)address, &place);
    printf("%#" PRIx64 " %s (%s)\n", frame->pc, place.dli_sname ? place.dli_sname : "?",
           unwindiff_method_name(frame->method));
}

int main(void)
{
    struct unwindiff_frame frames[CAPACITY];
    struct unwindiff_stack stack = {.size = sizeof stack, .capacity = CAPACITY, .frames = frames};
    int numbers[] = {2, 1};

    space = unwindiff_create(&(struct unwindiff_options){.size = sizeof(struct unwindiff_options)});
    if (!space) {
        perror("unwindiff_create");
        return EXIT_FAILURE;
    }
    map_code();
    qsort(numbers, 2, sizeof numbers[0], compare_numbers);

    enum unwindiff_stop stop = unwindiff_unwind(space, &sample, &stack);

    for (size_t i = 0; i < stack.count; i++)
        print_frame(&frames[i]);
    printf("stop: %s %s\n", unwindiff_stop_name(stop), stack.detail);
    unwindiff_destroy(space);
    return stop == UNWINDIFF_STOP_ROOT ? EXIT_SUCCESS : EXIT_FAILURE;
}
