/*
 * Defines REGISTER_FIELDS, with which an arch/NAME/arch.c fills in the registers of its struct arch. Before
 * including this, define REGISTER_TABLE as the path of the registers.def, and FIRST_REGISTER_NUMBER if the
 * first row's number is not to be 0.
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

/* Gives each register a second name, which has its role in it only if that is one of these two. */
#define NAME_AS_SCRATCH(name) UNUSED_##name
#define NAME_AS_CALLEE_SAVED(name) UNUSED_##name
#define NAME_AS_FRAME_POINTER(name) UNUSED_##name
#define NAME_AS_LINK(name) UNUSED_##name
#define NAME_AS_STACK_POINTER(name) STACK_POINTER_NUMBER
#define NAME_AS_PROGRAM_COUNTER(name) PROGRAM_COUNTER_NUMBER

enum {
#define REG(name, dwarf, perf, stub, libunwind, role) NAME_AS_##role(name) = NUMBER_OF_##name,
#include REGISTER_TABLE
#undef REG
};

static const uint64_t callee_saved = 0
#define REG(name, dwarf, perf, stub, libunwind, role) \
    | (uint64_t)(ROLE_##role == ROLE_CALLEE_SAVED || ROLE_##role == ROLE_FRAME_POINTER) << NUMBER_OF_##name
#include REGISTER_TABLE
#undef REG
    ;

#define REGISTER_FIELDS                                                               \
    .registers = registers, .register_count = sizeof registers / sizeof registers[0], \
    .pc = PROGRAM_COUNTER_NUMBER, .sp = STACK_POINTER_NUMBER, .callee_saved = callee_saved
