#include "arch/x86/execution.h"

static const struct system_call system_calls[] = {
    {CALL_RT_SIGACTION, 13}, {CALL_SIGRETURN, 15},   {CALL_CLONE, 56},
    {CALL_FORK, 57},         {CALL_FORK, 58},        /* vfork */
    {CALL_EXEC, 59},         {CALL_EXEC, 322},       /* execveat */
    {CALL_EXIT_THREAD, 60},  {CALL_NEVER_WAITS, 14}, /* rt_sigprocmask */
    {CALL_NEVER_WAITS, 273},                         /* set_robust_list */
    {CALL_NEVER_WAITS, 334},                         /* rseq */
    {CALL_MAP, 9},                                   /* mmap */
    {CALL_MAP, 11},                                  /* munmap */
    {CALL_MAP, 25},                                  /* mremap */
    {CALL_OTHER, 0},
};

const struct arch_execution execution_x86_64 = {
    .decode = x86_decode_64,
    .snippets = {{.system_call = {2, {0x0f, 0x05}},
                  .no_operation = {1, {0x90}},
                  .jump_to_itself = {2, {0xeb, 0xfe}}}},
    .system_call_registers = "rax rax rdi rsi rdx r10",
    .argument_registers = "rdi rsi",
    .signal_context = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip",
    .system_calls = system_calls,
    .qemu_register_reader = "x86_cpu_gdb_read_register",
    .ptrace_registers = "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi - rip - - rsp",
    .ptrace_trap = {1, {0xcc}},
};
