/*
 * A C++ exception that runs a destructor on its way to the handler: the runtime's own unwinder, unwound.
 *
 * @selection[!x86_64|aarch64] full
 * @flags -Wl,-z,now
 * @record --all-stacks --stack-size 32768
 * @stack ... thrower with_cleanup main
 * @stack clean_up * main
 * @stack caught * __wrap_main
 * @cut-only-in[!arm] _Unwind_RaiseException _Unwind_Resume
 */
#include "target.h"

static long cleanups;

extern "C" FRAME void clean_up()
{
    cleanups++;
}

struct Guard {
    ~Guard()
    {
        clean_up();
    }
};

extern "C" FRAME long thrower(long value)
{
    if (value)
        throw value;
    return 0;
}

extern "C" FRAME long with_cleanup(long value)
{
    Guard guard;
    return HOLDING_PATTERNS(thrower(value));
}

extern "C" FRAME long caught(long value)
{
    return value + cleanups;
}

int main()
{
    try {
        with_cleanup(7);
    } catch (long value) {
        return caught(value) != 8;
    }
    return 1;
}
