/* While malloc takes a block from the top of the heap, a second call that needs the top too would abort. */
#include <stdlib.h>

static void *volatile block;

__attribute__((noinline)) void allocate(void)
{
    block = malloc(1);
}

int main(void)
{
    /* Uses up what the dynamic linker has freed. */
    for (int i = 0; i < 10000; i++)
        block = malloc(1);
    allocate();
    return 0;
}
