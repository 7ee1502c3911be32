#include "arch/execution.h"

#include "arch/riscv64/immediate.h"

#define DESTINATION_MASK 0xf83
#define DESTINATION_T0 0x283

/* The first match counts. A jump that links ra or t0 is a call. A PLT stub links t1, and is none. */
static const struct {
    uint32_t mask, value;
    enum instruction_kind kind;
    const char *displacement;
} encodings[] = {
    {0xffffffff, 0x00000073, INSTRUCTION_SYSTEM_CALL, ""},
    {0xffffffff, 0x00100073, INSTRUCTION_TRAP, ""},
    {0xffff, 0x9002, INSTRUCTION_TRAP, ""},
    {0x0ff7, 0x00e7, INSTRUCTION_CALL, ""}, /* jal, jalr */
    {0x0ff7, 0x02e7, INSTRUCTION_CALL, ""}, /* the same with t0, as for millicode */
    {0xf07f, 0x9002, INSTRUCTION_CALL, ""}, /* c.jalr */
    {0xffffffff, 0x00008067, INSTRUCTION_RETURN, ""},
    {0xffff, 0x8082, INSTRUCTION_RETURN, ""},
    {0x007f, 0x0067, INSTRUCTION_INDIRECT_JUMP, ""},
    {0xf07f, 0x8002, INSTRUCTION_INDIRECT_JUMP, ""},
    {0x000f8fdf, 0x00010113, INSTRUCTION_OTHER, ""}, /* arithmetic from sp to sp */
    {0x0fdf, 0x0113, INSTRUCTION_LOAD_SP, ""},       /* and from another register */
    {0x7fff, 0x3103, INSTRUCTION_LOAD_SP, ""},       /* ld */
    {0xff83, 0x8102, INSTRUCTION_LOAD_SP, ""},       /* c.mv */
    {0xef83, 0x6102, INSTRUCTION_LOAD_SP, ""},       /* c.ldsp */
    {0xf800007f, 0x1000002f, INSTRUCTION_LOAD_EXCLUSIVE, ""},
    {0xf800007f, 0x1800002f, INSTRUCTION_STORE_EXCLUSIVE, ""},
    {0x007f, 0x006f, INSTRUCTION_BRANCH, LAYOUT_JUMP},
    {0x007f, 0x0063, INSTRUCTION_BRANCH, LAYOUT_BRANCH},
    {0xe003, 0xa001, INSTRUCTION_BRANCH, LAYOUT_SHORT_JUMP},
    {0xc003, 0xc001, INSTRUCTION_BRANCH, LAYOUT_SHORT_BRANCH},
    {0, 0, INSTRUCTION_OTHER, ""},
};

static struct instruction decode(const uint8_t *code, __attribute__((unused)) unsigned mode)
{
    uint32_t word;
    size_t i = 0;

    memcpy(&word, code, sizeof word);
    while ((word & encodings[i].mask) != encodings[i].value)
        i++;
    return (struct instruction){.kind = encodings[i].kind,
                                .size = word % 4 == 3 ? 4 : 2,
                                .link = (word & DESTINATION_MASK) == DESTINATION_T0 ? "t0" : NULL,
                                .displacement = immediate(word, encodings[i].displacement)};
}

/* The calls that never wait are rt_sigprocmask, set_robust_list and rseq. */
static const struct system_call system_calls[] = {
    {CALL_RT_SIGACTION, 134}, {CALL_SIGRETURN, 139},  {CALL_CLONE, 220},       {CALL_EXEC, 221},
    {CALL_EXEC, 281},         {CALL_EXIT_THREAD, 93}, {CALL_NEVER_WAITS, 135}, {CALL_NEVER_WAITS, 99},
    {CALL_NEVER_WAITS, 293},  {CALL_MAP, 222}, /* mmap */
    {CALL_MAP, 215},                           /* munmap */
    {CALL_MAP, 216},                           /* mremap */
    {CALL_OTHER, 0},
};

const struct arch_execution execution_riscv64 = {
    .decode = decode,
    .snippets = {{.system_call = {4, {0x73, 0, 0, 0}},
                  .no_operation = {2, {0x01, 0}},
                  .jump_to_itself = {2, {0x01, 0xa0}}}},
    .system_call_registers = "a7 a0 a0 a1 a2 a3",
    .argument_registers = "a0 a1",
    .signal_context = "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 "
                      "s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6",
    .system_calls = system_calls,
    .qemu_register_reader = "riscv_cpu_gdb_read_register",
};
