#include "landmarks.h"

LANDMARK(in_destructor)
LANDMARK(in_catch)

struct Guard {
    __attribute__((always_inline)) ~Guard()
    {
        in_destructor();
    }
};

static FRAME void thrower()
{
    throw 1;
}

static FRAME void with_cleanup()
{
    Guard guard;

    thrower();
}

int main()
{
    try {
        with_cleanup();
    } catch (int) {
        in_catch();
    }
    return 0;
}
