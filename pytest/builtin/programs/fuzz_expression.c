/* The input is a byte of flags and then an expression. */
#include <assert.h>

#include "arch/arch.h"
#include "pytest/builtin/programs/fuzz.h"
#include "unwinders/builtin/expression.h"

static bool read_register(void *owner, uint64_t number, uint64_t *value)
{
    (void)owner;
    *value = number << 12;
    return number < MAX_REGISTERS;
}

static bool read_memory(void *owner, uint64_t address, unsigned size, uint64_t *value)
{
    (void)owner;
    assert(size >= 1 && size <= sizeof *value);
    *value = ~address >> (64 - 8 * size);
    return address % 4096 != 7;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor code = cursor_make(data, size, "input", "expression");
    uint8_t flags = cursor_u8(&code);
    uint64_t cfa = 0x7000, result;
    size_t budget = 2 * MAX_EXPRESSION_OPERATIONS;
    struct expression_context context = {
        .word_size = arch_at((flags >> FUZZ_ARCH_SHIFT) % arch_count())->word_size,
        .cfa = flags & FUZZ_HAS_CFA ? &cfa : NULL,
        .budget = &budget,
        .read_register = read_register,
        .read_memory = read_memory,
    };

    if (expression_evaluate(&code, &context, &result))
        assert(context.word_size == 8 || result <= UINT32_MAX);
    assert(budget >= MAX_EXPRESSION_OPERATIONS);
    return 0;
}
