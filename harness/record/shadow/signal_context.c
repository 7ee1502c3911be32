#include "harness/record/shadow/signal_context.h"

/* A siginfo and the start of a ucontext come before it. */
#define MAX_CONTEXT_OFFSET 512

bool signal_context_read(const struct engine *engine, const struct register_list *layout, uint64_t address,
                         struct registers *registers)
{
    unsigned word_size = engine->arch->word_size;
    uint8_t bytes[MAX_LISTED_REGISTERS * sizeof(uint64_t)];

    if (engine_read(engine, address, bytes, layout->count * word_size) != layout->count * word_size)
        return false;
    registers->known = 0;
    for (size_t i = 0; i < layout->count; i++) {
        uint64_t value = 0;

        memcpy(&value, bytes + i * word_size, word_size);
        if (layout->dwarf[i] != NOT_A_REGISTER)
            registers_set(registers, layout->dwarf[i], value);
    }
    return true;
}

uint64_t signal_context_find(const struct engine *engine, const struct register_list *layout,
                             const struct registers *interrupted)
{
    /* The kernel changes the pc and the result register when it restarts a system call. */
    uint64_t compared = arch_all_registers(engine->arch) & ~register_bit(engine->pc) &
                        ~register_bit(engine->call_registers.dwarf[SLOT_CALL_RESULT]);

    for (uint64_t offset = 0; offset <= MAX_CONTEXT_OFFSET; offset += engine->arch->word_size) {
        struct registers saved;
        bool matches = signal_context_read(engine, layout, engine_sp(engine) + offset, &saved);

        for (unsigned number = 0; matches && number < MAX_REGISTERS; number++)
            matches = !(compared & saved.known & register_bit(number)) ||
                      saved.value[number] == interrupted->value[number];
        if (matches)
            return engine_sp(engine) + offset;
    }
    return 0;
}
