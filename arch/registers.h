/*
 * A set of register values, indexed by our own register numbers. Unknown is never zero: ask before reading.
 */
#ifndef UNWINDIFF_ARCH_REGISTERS_H
#define UNWINDIFF_ARCH_REGISTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Registers are numbered by their place in arch/NAME/registers.def. Captures store these numbers, so a
 * released table keeps its order. On the architectures of protocol 1 they are also DWARF's numbers.
 */
#define MAX_REGISTERS 36
#define NO_REGISTER MAX_REGISTERS

struct registers {
    uint64_t known; /* bit N says that value[N] holds register N */
    uint64_t value[MAX_REGISTERS];
};

static inline uint64_t register_bit(uint64_t number)
{
    return number < MAX_REGISTERS ? UINT64_C(1) << number : 0;
}

static inline bool registers_has(const struct registers *registers, uint64_t number)
{
    return registers->known & register_bit(number);
}

/* `number` must be below MAX_REGISTERS. */
static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= register_bit(number);
}

/* Copies the values whose numbers are in `set` side by side, lowest first, and returns their count. */
static inline size_t registers_pack(uint64_t set, const uint64_t *values, uint64_t *into)
{
    size_t count = 0;

    for (; set; set &= set - 1)
        into[count++] = values[__builtin_ctzll(set)];
    return count;
}

#endif
