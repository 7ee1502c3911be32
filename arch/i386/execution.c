#include "arch/x86/execution.h"

static const struct system_call system_calls[] = {
    {CALL_RT_SIGACTION, 174}, {CALL_OLD_SIGACTION, 67}, {CALL_SIGRETURN, 119},
    {CALL_SIGRETURN, 173},                                                /* rt_sigreturn */
    {CALL_CLONE, 120},        {CALL_FORK, 2},           {CALL_FORK, 190}, /* vfork */
    {CALL_EXEC, 11},          {CALL_EXEC, 358},                           /* execveat */
    {CALL_EXIT_THREAD, 1},    {CALL_NEVER_WAITS, 175},                    /* rt_sigprocmask */
    {CALL_NEVER_WAITS, 311},                                              /* set_robust_list */
    {CALL_NEVER_WAITS, 386},                                              /* rseq */
    {CALL_MAP, 192},                                                      /* mmap2 */
    {CALL_MAP, 91},                                                       /* munmap */
    {CALL_MAP, 163},                                                      /* mremap */
    {CALL_MAP, 90},                                                       /* mmap */
    {CALL_OTHER, 0},
};

const struct arch_execution execution_i386 = {
    .decode = x86_decode_32,
    .snippets = {{.system_call = {2, {0xcd, 0x80}},
                  .no_operation = {1, {0x90}},
                  .jump_to_itself = {2, {0xeb, 0xfe}}}},
    .system_call_registers = "eax eax ebx ecx edx esi",
    .argument_registers = "",
    .signal_context = "- - - - edi esi ebp esp ebx edx ecx eax - - eip",
    .system_calls = system_calls,
    .qemu_register_reader = "x86_cpu_gdb_read_register",
    .has_unsound_emulated_vdso = true, /* in QEMU 10.0 each saved register is one word off */
    .ptrace_registers = "ebx ecx edx esi edi ebp eax - - - - - eip - - esp",
    .ptrace_trap = {1, {0xcc}},
};
