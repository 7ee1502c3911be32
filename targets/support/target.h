/* What every C and C++ target may use. */
#ifndef UNWINDIFF_TARGETS_SUPPORT_TARGET_H
#define UNWINDIFF_TARGETS_SUPPORT_TARGET_H

/* A function that stays one physical frame under its own name: not inlined, cloned or merged. */
#ifdef __clang__
#define FRAME __attribute__((noinline, used))
#else
#define FRAME __attribute__((noipa, used))
#endif

/* Hides a value from the optimiser, and keeps the code that computes it. */
static inline __attribute__((always_inline)) long opaque(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value;
}

/* Makes an object live in memory at this point. */
static inline __attribute__((always_inline)) void escape(const volatile void *object)
{
    __asm__ volatile("" : : "r"(object) : "memory");
}

/* 0x5LLLLL0N: the source line and the index tell where a misplaced value came from. */
#define PATTERN(index) opaque(0x50000000L | (long)__LINE__ << 8 | (index))

/*
 * Evaluates a call with six patterned values live across it. An optimising compiler keeps them in
 * callee-saved registers, so it must save its caller's. The call is never a tail call.
 */
#define HOLDING_PATTERNS(call)                                           \
    __extension__({                                                      \
        long held0 = PATTERN(0), held1 = PATTERN(1), held2 = PATTERN(2); \
        long held3 = PATTERN(3), held4 = PATTERN(4), held5 = PATTERN(5); \
        long held_result = (call);                                       \
        opaque(held0), opaque(held1), opaque(held2);                     \
        opaque(held3), opaque(held4), opaque(held5);                     \
        held_result;                                                     \
    })

/* For freestanding targets. The numbers are in <asm/unistd.h>; a failure is a negated errno. */
long system_call(long number, long first, long second, long third, long fourth);

#endif
