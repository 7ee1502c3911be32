/* Encodings are from the Power ISA, version 3.1, book I. */
#include "arch/execution.h"

#include "arch/bits.h"

#define PREFIX_OPCODE 1
#define BRANCH_OPCODE 18
#define IGNORES_CONDITION_AND_COUNT 0x02800000

/* The first match counts. */
static const struct {
    uint32_t mask, value;
    enum instruction_kind kind;
} encodings[] = {
    {0xfc000001, 0x48000001, INSTRUCTION_CALL},          /* bl */
    {0xfc000001, 0x48000000, INSTRUCTION_BRANCH},        /* b */
    {0xffff0001, 0x429f0001, INSTRUCTION_BRANCH},        /* bcl 20, 31, which only reads the pc */
    {0xfc000001, 0x40000001, INSTRUCTION_CALL},          /* bcl */
    {0xfc000001, 0x40000000, INSTRUCTION_BRANCH},        /* bc */
    {0xfc0003ff, 0x4c000021, INSTRUCTION_CALL},          /* bclrl, bcctrl */
    {0xfc0007ff, 0x4c000020, INSTRUCTION_RETURN},        /* bclr */
    {0xfc0007bf, 0x4c000420, INSTRUCTION_INDIRECT_JUMP}, /* bcctr, bctar */
    {0xfc000000, 0x44000000, INSTRUCTION_SYSTEM_CALL},   /* sc, scv */
    {0xffe007fe, 0x7fe00008, INSTRUCTION_TRAP},
    {0xfc00073e, 0x7c000028, INSTRUCTION_LOAD_EXCLUSIVE},  /* lwarx, lbarx, ldarx, lharx */
    {0xfc0007fe, 0x7c000228, INSTRUCTION_LOAD_EXCLUSIVE},  /* lqarx */
    {0xfc00077f, 0x7c00012d, INSTRUCTION_STORE_EXCLUSIVE}, /* stwcx., stdcx. */
    {0xfc0003ff, 0x7c00016d, INSTRUCTION_STORE_EXCLUSIVE}, /* stqcx., stbcx. */
    {0xfc0007ff, 0x7c0005ad, INSTRUCTION_STORE_EXCLUSIVE}, /* sthcx. */
    {0xffff0000, 0x38210000, INSTRUCTION_OTHER},           /* addi r1, r1 */
    {0xffe00000, 0x38200000, INSTRUCTION_LOAD_SP},         /* addi r1, rN */
    {0xffe00003, 0xe8200000, INSTRUCTION_LOAD_SP},         /* ld r1 */
    {0xfc1f07fe, 0x7c010378, INSTRUCTION_LOAD_SP},         /* mr r1 */
    {0xfc1f0000, 0x78010000, INSTRUCTION_LOAD_SP},         /* clrrdi r1 and its kin */
    {0, 0, INSTRUCTION_OTHER},
};

static struct instruction decode(const uint8_t *code, __attribute__((unused)) unsigned mode)
{
    uint32_t word = load_unsigned(code, 4, false);
    bool is_plain_branch = word >> 26 == BRANCH_OPCODE;
    size_t i = 0;

    while ((word & encodings[i].mask) != encodings[i].value)
        i++;
    return (struct instruction){
        .kind = encodings[i].kind,
        .size = word >> 26 == PREFIX_OPCODE ? 8 : 4,
        .displacement = 4 * signed_field(word, 2, is_plain_branch ? 24 : 14),
        .is_conditional =
            !is_plain_branch && (word & IGNORES_CONDITION_AND_COUNT) != IGNORES_CONDITION_AND_COUNT,
    };
}

/* The ELF V2 ABI, section 3.4.1. */
static unsigned local_entry_offset(unsigned other)
{
    return other >> 5 < 2 ? 0 : 1u << (other >> 5);
}

static const struct system_call system_calls[] = {
    {CALL_RT_SIGACTION, 173}, {CALL_SIGRETURN, 172},   {CALL_CLONE, 120},
    {CALL_FORK, 2},           {CALL_FORK, 189},        /* vfork */
    {CALL_EXEC, 11},          {CALL_EXEC, 362},        /* execveat */
    {CALL_EXIT_THREAD, 1},    {CALL_NEVER_WAITS, 174}, /* rt_sigprocmask */
    {CALL_NEVER_WAITS, 300},                           /* set_robust_list */
    {CALL_NEVER_WAITS, 387},                           /* rseq */
    {CALL_MAP, 90},                                    /* mmap */
    {CALL_MAP, 91},                                    /* munmap */
    {CALL_MAP, 163},                                   /* mremap */
    {CALL_OTHER, 0},
};

const struct arch_execution execution_ppc64le = {
    .decode = decode,
    .snippets = {{.system_call = {4, {0x02, 0x00, 0x00, 0x44}},
                  .no_operation = {4, {0x00, 0x00, 0x00, 0x60}},
                  .jump_to_itself = {4, {0x00, 0x00, 0x00, 0x48}}}},
    .system_call_registers = "r0 r3 r3 r4 r5 r6",
    .argument_registers = "r3 r4",
    .signal_context = "- - - - - - - - r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 r16 r17 r18 r19 "
                      "r20 r21 r22 r23 r24 r25 r26 r27 r28 r29 r30 r31 pc - - ctr lr",
    .system_calls = system_calls,
    .qemu_register_reader = "ppc_cpu_gdb_read_register",
    .local_entry_offset = local_entry_offset,
};
