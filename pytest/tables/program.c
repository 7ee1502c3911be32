/* Frames of each kind that SFrame encodes differently. All of the work lies below work(). */
#include <stdlib.h>

#define FRAME __attribute__((noipa))

FRAME static long leaf(volatile char *bytes)
{
    return bytes[0] = 1;
}

/* Its offsets need two bytes, and then four. */
FRAME static long large(void)
{
    volatile char bytes[300];

    return leaf(bytes) + 1;
}

FRAME static long huge(void)
{
    volatile char bytes[33000];

    return leaf(bytes) + large();
}

/* Its CFA rests on the frame pointer. */
FRAME static long variable(long size)
{
    volatile char bytes[size];

    return leaf(bytes) + huge();
}

/* On x86_64 its CFA is saved in the frame, which only version 3 can say. */
FRAME long realigned(long size)
{
    _Alignas(64) volatile char aligned[64];
    volatile char bytes[size];

    return leaf(aligned) + leaf(bytes);
}

/* Its rows start more than 255 bytes in. */
FRAME static long long_code(long value)
{
#pragma GCC unroll 40
    for (int i = 0; i < 40; i++)
        value = value * 3 % 7 + (i == 20 ? variable(value + 20) : i);
    return value;
}

FRAME long work(long value)
{
    return long_code(value) + realigned(value) + strtol("0", NULL, 10);
}

int main(void)
{
    return work(1) < 0;
}
