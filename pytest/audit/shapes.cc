// The shapes of code that compilers make: jump tables, landing pads, cold parts and frames of every kind.
#include <alloca.h>
#include <cstdlib>
#include <stdexcept>

#define OPAQUE __attribute__((noinline, used))

struct triple {
    long first, second, third;
};

struct guard {
    OPAQUE ~guard()
    {
        __asm__ volatile("");
    }
};

OPAQUE static long use(void *memory, long value)
{
    __asm__ volatile("" : "+r"(value) : "r"(memory) : "memory");
    if (value == 1000)
        throw std::runtime_error("a thousand");
    return value;
}

OPAQUE triple returns_struct(long value)
{
    return {value, use(nullptr, value), 3};
}

OPAQUE long switches(long value)
{
    switch (value) {
    case 0:
        return use(nullptr, 7) + 1;
    case 1:
        return use(&value, 9) * 3;
    case 2:
        abort();
    case 3:
        return returns_struct(value).second;
    case 4:
        return use(nullptr, value);
    case 5:
        return 12;
    default:
        return use(nullptr, 2) - value;
    }
}

OPAQUE long interprets(const unsigned char *code)
{
    static void *const labels[] = {&&add, &&call, &&end};
    long total = 0;

    goto *labels[*code++];
add:
    total += *code++;
    goto *labels[*code++];
call:
    total = use(nullptr, total);
    goto *labels[*code++];
end:
    return total;
}

OPAQUE long catches(long value)
{
    try {
        guard cleanup;

        return use(nullptr, value) + use(nullptr, value + 1);
    } catch (const std::exception &) {
        return -1;
    }
}

OPAQUE long varies(long size)
{
    return use(alloca(size), size) + 1;
}

OPAQUE long realigns(long value)
{
    alignas(128) char block[256];

    return use(block, value) + 1;
}

OPAQUE long probes(long value)
{
    char block[300000];

    return use(block, value) + 1;
}

int main(int count, char **) // NOLINT(bugprone-exception-escape): the program is audited, and never run
{
    return switches(count) < 0;
}
