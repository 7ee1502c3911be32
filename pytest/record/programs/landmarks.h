/* Functions that the tests look for in true stacks. */
#ifndef UNWINDIFF_PYTEST_RECORD_LANDMARKS_H
#define UNWINDIFF_PYTEST_RECORD_LANDMARKS_H

#define FRAME __attribute__((noinline, noclone, used))
/* After a call, so that it is no tail call. */
#define STAY() __asm__ volatile("" ::: "memory")
#define LANDMARK(name)                       \
    static FRAME void name(void)             \
    {                                        \
        __asm__ volatile("/* " #name " */"); \
    }

#endif
