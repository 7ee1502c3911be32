/*
 * unwind_unlike FILE BASE PC SP LINK: unwinds one sample of the unlike architecture with the built-in
 * unwinder, and prints each frame's pc, SP and x19. FILE is mapped at BASE, and the stack from SP up comes
 * from stdin.
 */
#include <elf.h>
#include <err.h>
#include <stdlib.h>

#include "pytest/porting/unlike.h"
#include "unwinders/builtin/space.h"

#define CAPACITY 8

int main(int count, char **arguments)
{
    if (count != 6)
        errx(2, "usage: unwind_unlike FILE BASE PC SP LINK");

    struct unwindiff_space *space = unwindiff_create(&(struct unwindiff_options){
        .size = sizeof(struct unwindiff_options), .elf_machine = EM_AARCH64, .word_size = 8});
    uint64_t base = strtoull(arguments[2], NULL, 0), values[MAX_REGISTERS] = {0};
    struct unwindiff_mapping mapping = {.size = sizeof mapping,
                                        .kind = UNWINDIFF_MAPPING_ELF,
                                        .start = base,
                                        .end = base + 0x1000,
                                        .path = arguments[1]};
    uint8_t bytes[1024];

    space->arch = unlike_architecture();
    unwindiff_map(space, &mapping);
    values[space->roles.pc] = strtoull(arguments[3], NULL, 0);
    values[space->roles.sp] = strtoull(arguments[4], NULL, 0);
    values[space->roles.link] = strtoull(arguments[5], NULL, 0);

    struct unwindiff_memory memory = {values[space->roles.sp], fread(bytes, 1, sizeof bytes, stdin), bytes};
    struct unwindiff_sample sample = {sizeof sample, space->roles.all, values, &memory, 1, NULL, 0};
    struct unwindiff_frame frames[CAPACITY];
    struct unwindiff_registers registers[CAPACITY];

    /* Without registers, the fast path is tried first. */
    for (int with_registers = 0; with_registers < 2; with_registers++) {
        struct unwindiff_stack stack = {.size = sizeof stack,
                                        .capacity = CAPACITY,
                                        .frames = frames,
                                        .registers = with_registers ? registers : NULL};
        enum unwindiff_stop stop = unwindiff_unwind(space, &sample, &stack);

        for (size_t i = 0; i < stack.count; i++) {
            printf("%" PRIx64 "@%" PRIx64 " ", frames[i].pc, frames[i].sp);
            if (with_registers)
                printf("%" PRIx64 " ", registers[i].value[unwindiff_register_named(space, "x19")]);
        }
        puts(unwindiff_stop_name(stop));
    }
    unwindiff_destroy(space);
    return 0;
}
