/*
 * The parent's side of vfork. The child would overwrite a return address on the stack, so on x86 libc keeps
 * it in a register meanwhile.
 *
 * @toolchain static
 * @record --all-stacks
 * @stack vfork spawn main
 */
#include <sys/wait.h>
#include <unistd.h>

#include "target.h"

FRAME static long spawn(void)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): it is the subject */
    if (child == 0)
        _exit(0);
    return child;
}

int main(void)
{
    long child = HOLDING_PATTERNS(spawn());
    return child < 0 || waitpid(child, NULL, 0) != child;
}
