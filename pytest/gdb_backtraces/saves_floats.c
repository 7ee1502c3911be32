/* On ppc64le, a function whose CFI has rules for f31 and v31. */
static volatile int counter;

__attribute__((noinline)) void leaf(void)
{
    counter++;
}

__attribute__((noinline)) void saves_floats(void)
{
    leaf();
#ifdef __powerpc64__
    __asm__ volatile("" ::: "fr31", "v31");
#endif
    counter++;
}

int main(void)
{
    saves_floats();
    return 0;
}
