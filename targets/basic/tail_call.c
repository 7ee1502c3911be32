/*
 * Direct and indirect tail calls, from a function with a frame and from one without. They leave no frame.
 * On ppc64le, GCC makes no indirect one, since the caller must restore the TOC pointer.
 *
 * @runtime freestanding
 * @vary compiler frame-pointer protection
 * @toolchain O2 Os
 * @stack[!ppc64le] destination main
 * @stack[ppc64le] destination ... main
 * @reaches framed frameless indirect
 */
#include "target.h"

FRAME static long increment(long value)
{
    return opaque(value) + 1;
}

/* On i386, clang makes no tail call that would pass an argument on the stack. */
static volatile long argument;

FRAME static long destination(void)
{
    return opaque(increment(argument)) + 1;
}

static long (*volatile pointer)(void) = destination;

FRAME static long indirect(void)
{
    argument++;
    return pointer();
}

FRAME static long frameless(void)
{
    argument++;
    return indirect();
}

FRAME static long framed(long value)
{
    argument = HOLDING_PATTERNS(increment(value));
    return frameless();
}

int main(void)
{
    return framed(0) != 5;
}
