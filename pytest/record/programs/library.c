void in_library(void (*callback)(void));

void in_library(void (*callback)(void))
{
    callback();
    __asm__ volatile("" ::: "memory");
}
