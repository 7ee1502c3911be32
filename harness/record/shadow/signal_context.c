#include "harness/record/shadow/signal_context.h"

/* A siginfo and the start of a ucontext come before it. */
#define MAX_CONTEXT_OFFSET 512

bool signal_context_read(const struct shadow *shadow, uint64_t address, struct registers *registers)
{
    const struct register_list *layout = &shadow->context_layout;
    unsigned word_size = shadow->arch->word_size;
    uint8_t bytes[MAX_LISTED_REGISTERS * sizeof(uint64_t)];

    if (read_memory(shadow, address, bytes, layout->count * word_size) != layout->count * word_size)
        return false;
    registers->known = 0;
    for (size_t i = 0; i < layout->count; i++)
        if (layout->numbers[i] != NO_REGISTER)
            registers_set(registers, layout->numbers[i], arch_load_word(shadow->arch, bytes + i * word_size));
    return true;
}

uint64_t signal_context_find(const struct shadow *shadow, const struct registers *interrupted)
{
    struct register_list call =
        arch_register_list(shadow->arch, arch_execution(shadow->arch)->system_call_registers);
    /* The kernel changes the pc and the result register when it restarts a system call. */
    uint64_t compared = arch_all_registers(shadow->arch) & ~register_bit(shadow->pc) &
                        ~register_bit(call.numbers[SLOT_CALL_RESULT]);

    for (uint64_t offset = 0; offset <= MAX_CONTEXT_OFFSET; offset += shadow->arch->word_size) {
        struct registers saved;
        bool matches = signal_context_read(shadow, current_sp(shadow) + offset, &saved);

        for (unsigned number = 0; matches && number < MAX_REGISTERS; number++)
            matches = !(compared & saved.known & register_bit(number)) ||
                      saved.value[number] == interrupted->value[number];
        if (matches)
            return current_sp(shadow) + offset;
    }
    return 0;
}
