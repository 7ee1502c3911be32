/*
 * A handler that returns through a restorer of the program's own, which has no CFI.
 *
 * @variants plain siginfo
 * @architectures i386 x86_64 aarch64
 * @runtime freestanding
 * @source parts/restorer.S
 * @engines qemu ptrace
 * @record --all-stacks --stack-size 32768
 * @stack count on_signal <signal> system_call send_signal main
 * @reaches[siginfo] restorer
 * @reaches[plain] plain_restorer
 * @recovers
 */
#include "handler.c" /* NOLINT(bugprone-suspicious-include): the same program, on another runtime */
