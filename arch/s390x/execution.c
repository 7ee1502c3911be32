/* Encodings are from the z/Architecture Principles of Operation, appendix B. */
#include "arch/execution.h"

#include "arch/bits.h"

#define LINK 14
#define SP 15
#define F0 16
#define ALL_FLOATS (UINT64_C(0xffff) << F0)
#define ALWAYS 15

static const char *const names[] = {"r0", "r1", "r2",  "r3",  "r4",  "r5",  "r6", "r7",
                                    "r8", "r9", "r10", "r11", "r12", "r13", NULL, "r15"};

/* The first byte, and then the rest of the opcode wherever the format has it. */
static unsigned opcode_of(const uint8_t *code)
{
    if (IS_ONE_OF(code[0], 0xa7, 0xc0, 0xc6, 0xcc))
        return code[0] << 8 | (code[1] & 15);
    if (IS_ONE_OF(code[0], 0x01, 0xb2, 0xb3, 0xb9))
        return code[0] << 8 | code[1];
    return code[0] << 8 | (IS_ONE_OF(code[0], 0xe3, 0xeb, 0xec, 0xed) ? code[5] : 0);
}

/* An instruction is left out only if it is sure to change none. EXECUTE may run any. */
static uint64_t changed_floats(const uint8_t *code, unsigned opcode)
{
    if (opcode == 0xb3c1) /* ldgr */
        return register_bit(F0 + (code[3] >> 4));
    if (IS_ONE_OF(opcode, 0x2800, 0x6800, 0xed65)) /* ldr, ld, ldy */
        return register_bit(F0 + (code[1] >> 4));
    if (IS_ONE_OF(opcode, 0xb3cd, 0x6000, 0xed67, 0x7100)) /* lgdr, std, stdy, ms */
        return 0;
    if (IS_ONE_OF(code[0] >> 4, 2, 3, 6, 7) || IS_ONE_OF(code[0], 0x01, 0x44, 0xb3, 0xe6, 0xe7, 0xed) ||
        IS_ONE_OF(opcode, 0xc600, 0xb244, 0xb245) || opcode >> 4 == 0xb95)
        return ALL_FLOATS;
    return 0;
}

static bool loads_sp(const uint8_t *code, unsigned opcode)
{
    unsigned first = code[1] >> 4, second = code[1] & 15;

    if (opcode == 0xb904 || opcode == 0xb3cd) /* lgr, lgdr */
        return code[3] >> 4 == SP;
    if (opcode == 0xeb04) /* lmg, whose range may wrap */
        return second == SP || second < first;
    if (opcode == 0x4100 || opcode == 0xe371) /* la, lay */
        return first == SP && code[2] >> 4 != SP;
    return first == SP && (opcode == 0xe304 || (opcode == 0xecd9 && second != SP)); /* lg, aghik */
}

static enum instruction_kind kind_of(const uint8_t *code, unsigned opcode)
{
    unsigned first = code[1] >> 4, second = code[1] & 15;

    switch (opcode) {
    case 0x0700: /* bcr */
        if (!first || !second)
            return INSTRUCTION_OTHER;
        return second == LINK ? INSTRUCTION_RETURN : INSTRUCTION_INDIRECT_JUMP;
    case 0x0d00: /* basr, which with r0 only reads the pc */
        return second ? INSTRUCTION_CALL : INSTRUCTION_OTHER;
    case 0xa705: /* bras, which with another register jumps over constants */
        return first == LINK ? INSTRUCTION_CALL : INSTRUCTION_BRANCH;
    case 0x4d00: /* bas */
    case 0xc005: /* brasl */
        return INSTRUCTION_CALL;
    case 0x4700: /* bc */
    case 0xe347: /* bic */
        return first ? INSTRUCTION_INDIRECT_JUMP : INSTRUCTION_OTHER;
    case 0xa704: /* brc */
    case 0xc004: /* brcl */
        return first ? INSTRUCTION_BRANCH : INSTRUCTION_OTHER;
    case 0x0a00:
        return INSTRUCTION_SYSTEM_CALL;
    case 0x0000:
        return code[1] == 1 ? INSTRUCTION_TRAP : INSTRUCTION_OTHER;
    default:
        break;
    }
    /* On count, on index, and after a comparison: first the relative ones, then those with an address. */
    if (IS_ONE_OF(opcode, 0xa706, 0xa707, 0xcc06, 0x8400, 0x8500, 0xec44, 0xec45, 0xec64, 0xec65, 0xec76,
                  0xec77, 0xec7c, 0xec7d, 0xec7e, 0xec7f))
        return INSTRUCTION_BRANCH;
    if (IS_ONE_OF(opcode, 0x4600, 0xe346, 0x8600, 0x8700, 0xeb44, 0xeb45, 0xece4, 0xece5, 0xecf6, 0xecf7,
                  0xecfc, 0xecfd, 0xecfe, 0xecff) ||
        (opcode == 0x0600 && second) || (opcode == 0xb946 && (code[3] & 15)))
        return INSTRUCTION_INDIRECT_JUMP;
    return loads_sp(code, opcode) ? INSTRUCTION_LOAD_SP : INSTRUCTION_OTHER;
}

static struct instruction decode(const uint8_t *code, __attribute__((unused)) unsigned mode)
{
    static const unsigned sizes[] = {2, 4, 4, 6};
    unsigned opcode = opcode_of(code);
    struct instruction instruction = {.kind = kind_of(code, opcode),
                                      .size = sizes[code[0] >> 6],
                                      .distant_registers = changed_floats(code, opcode)};
    bool has_mask = IS_ONE_OF(opcode, 0x0700, 0x4700, 0xe347);

    if (instruction.kind == INSTRUCTION_CALL)
        instruction.link = names[code[1] >> 4];
    else if (instruction.kind == INSTRUCTION_SYSTEM_CALL)
        instruction.call_number = code[1];
    else
        instruction.is_conditional = !has_mask || code[1] >> 4 != ALWAYS;
    return instruction;
}

static const struct system_call system_calls[] = {
    {CALL_RT_SIGACTION, 174}, {CALL_OLD_SIGACTION, 67}, {CALL_SIGRETURN, 119},
    {CALL_SIGRETURN, 173},                                                /* rt_sigreturn */
    {CALL_CLONE, 120},        {CALL_FORK, 2},           {CALL_FORK, 190}, /* vfork */
    {CALL_EXEC, 11},          {CALL_EXEC, 354},                           /* execveat */
    {CALL_EXIT_THREAD, 1},    {CALL_NEVER_WAITS, 175},                    /* rt_sigprocmask */
    {CALL_NEVER_WAITS, 304},                                              /* set_robust_list */
    {CALL_NEVER_WAITS, 383},                                              /* rseq */
    {CALL_MAP, 90},                                                       /* mmap */
    {CALL_MAP, 91},                                                       /* munmap */
    {CALL_MAP, 163},                                                      /* mremap */
    {CALL_OTHER, 0},
};

const struct arch_execution execution_s390x = {
    .decode = decode,
    .snippets = {{.system_call = {2, {0x0a, 0x00}},
                  .no_operation = {2, {0x07, 0x00}},
                  .jump_to_itself = {4, {0xa7, 0xf4, 0x00, 0x00}}}},
    .system_call_registers = "r1 r2 r2 r3 r4 r5",
    .argument_registers = "r2 r3",
    .signal_context = "- pc r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 - - - - - - - - - "
                      "f0 f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15",
    .system_calls = system_calls,
    .qemu_register_reader = "s390_cpu_gdb_read_register",
    /* Each is the upper half of a vector register. */
    .qemu_state = {.first = F0, .count = 16, .stride = 16},
    .clone_flags_argument = 1,
};
