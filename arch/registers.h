/*
 * A set of register values, indexed by our own register numbers. Unknown is never zero: ask before reading.
 */
#ifndef UNWINDIFF_ARCH_REGISTERS_H
#define UNWINDIFF_ARCH_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Registers are numbered by their place in arch/NAME/registers.def. On i386, x86_64, aarch64 and riscv64 that
 * gives DWARF's numbers, and must go on doing so: version 1 of every format and interface counts on it.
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

#endif
