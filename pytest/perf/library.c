/* Functions for made-up samples to point at. Nothing runs them. */
#include <stdio.h>
#include <stdlib.h>

int counter = 1;

static __attribute__((noinline)) int hidden(int value)
{
    return value * counter + 3;
}

int leaf(int value)
{
    return hidden(value) + 1;
}

__attribute__((section("distant"))) int distant_leaf(int value)
{
    return value + counter;
}

int caller(const char *name)
{
    return puts(getenv(name)) + remove(name);
}
