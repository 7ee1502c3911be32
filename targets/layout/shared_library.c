/*
 * A call into a shared library, which calls back.
 *
 * @vary linker
 * @library libshared.so
 * @flags ./libshared.so
 * @stack callback in_library main
 */
#include "target.h"

long in_library(long (*function)(long));

#ifdef LIBRARY

FRAME long in_library(long (*function)(long))
{
    return HOLDING_PATTERNS(function(1)) + 1;
}

#else

FRAME static long callback(long value)
{
    return opaque(value) + 1;
}

int main(void)
{
    return in_library(callback) != 3;
}

#endif
