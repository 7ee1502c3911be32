/* A frame with an SVE vector in it, so that its CFA depends on the vector length. */
__attribute__((noinline)) void leaf(void *object)
{
    __asm__ volatile("" : : "r"(object) : "memory");
}

#ifdef __ARM_FEATURE_SVE
typedef __SVInt8_t vector;
#else
typedef char vector;
#endif

int main(void)
{
    vector local;

    leaf(&local);
    return 0;
}
