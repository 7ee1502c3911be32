/*
 * Defines the array `registers` for an arch/NAME/arch.c. Before including this, define REGISTER_TABLE as the
 * path of the registers.def, and FIRST_REGISTER_NUMBER if the first row's number is not to be 0.
 */
#ifndef FIRST_REGISTER_NUMBER
#define FIRST_REGISTER_NUMBER 0
#endif

enum {
    NUMBER_BEFORE_FIRST = FIRST_REGISTER_NUMBER - 1,
#define REG(name, ...) NUMBER_OF_##name,
#include REGISTER_TABLE
#undef REG
    NUMBER_AFTER_LAST
};

_Static_assert(NUMBER_AFTER_LAST <= MAX_REGISTERS, "raise MAX_REGISTERS in arch/registers.h");

static const struct arch_register registers[] = {
#define REG(name, dwarf, perf, stub, libunwind, role) \
    {#name, dwarf, perf, stub, libunwind, ROLE_##role, NUMBER_OF_##name},
#include REGISTER_TABLE
#undef REG
};
