/*
 * Compilers end a function at a call that does not return. Without padding, the next function starts there.
 *
 * @runtime freestanding
 * @vary compiler
 * @toolchain Os
 * @flags -falign-functions=1
 * @stack system_call leave fail main
 * @shows[!ppc64le|s390x] objdump --disassemble "(call|bl|jal).*<leave>\n\n"
 */
#include <asm/unistd.h>

#include "target.h"

static FRAME _Noreturn void leave(long status)
{
    for (;;)
        system_call(__NR_exit_group, status, 0, 0, 0);
}

static FRAME _Noreturn void fail(long status)
{
    char message[80];

    escape(message);
    leave(status);
}

int main(void)
{
    fail(opaque(0));
}
