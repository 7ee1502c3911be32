/* Encodings are from the ARMv7-A Architecture Reference Manual, chapters A5 and A6. Mode 1 is Thumb. */
#include "arch/execution.h"

#include "arch/bits.h"

#define ALWAYS 14
#define UNCONDITIONAL_SPACE 15

struct encoding {
    uint32_t mask, value;
    enum instruction_kind kind;
};

/* In each table the first match counts, and the last entry matches all. */
static const struct encoding arm_encodings[] = {
    {0x0f000000, 0x0b000000, INSTRUCTION_CALL},          /* bl */
    {0x0ffffff0, 0x012fff30, INSTRUCTION_CALL},          /* blx */
    {0x0f000000, 0x0a000000, INSTRUCTION_BRANCH},        /* b */
    {0x0fffffff, 0x012fff1e, INSTRUCTION_RETURN},        /* bx lr */
    {0x0fffffff, 0x01a0f00e, INSTRUCTION_RETURN},        /* mov pc, lr */
    {0x0ffff000, 0x049df000, INSTRUCTION_RETURN},        /* ldr pc, [sp], #n */
    {0x0e1f8000, 0x081d8000, INSTRUCTION_RETURN},        /* ldm sp, {..., pc} */
    {0x0e1fa000, 0x081ba000, INSTRUCTION_RETURN},        /* ldm fp, {..., sp, pc} */
    {0x0ffffff0, 0x012fff10, INSTRUCTION_INDIRECT_JUMP}, /* bx */
    {0x0e108000, 0x08108000, INSTRUCTION_INDIRECT_JUMP}, /* ldm with pc */
    {0x0e102000, 0x08102000, INSTRUCTION_LOAD_SP},       /* ldm with sp */
    {0x0f000000, 0x0f000000, INSTRUCTION_SYSTEM_CALL},
    {0x0ff000f0, 0x01200070, INSTRUCTION_TRAP}, /* bkpt */
    {0x0fffffff, 0x07f001f0, INSTRUCTION_TRAP}, /* the udf that Linux takes for a breakpoint */
    {0x0f900ef0, 0x01900e90, INSTRUCTION_LOAD_EXCLUSIVE},
    {0x0f900ef0, 0x01800e90, INSTRUCTION_STORE_EXCLUSIVE},
    {0x0e000010, 0x06000010, INSTRUCTION_OTHER},         /* media instructions */
    {0x0c50f000, 0x0410f000, INSTRUCTION_INDIRECT_JUMP}, /* ldr pc */
    {0x0c50f000, 0x0410d000, INSTRUCTION_LOAD_SP},       /* ldr sp */
    {0x0e000090, 0x00000090, INSTRUCTION_OTHER},         /* multiplications, and the rarer loads and stores */
    {0x0d800000, 0x01000000, INSTRUCTION_OTHER},         /* comparisons and hints */
    {0x0c00f000, 0x0000f000, INSTRUCTION_INDIRECT_JUMP}, /* arithmetic into pc */
    {0x0c0ff000, 0x000dd000, INSTRUCTION_OTHER},         /* from sp to sp */
    {0x0c00f000, 0x0000d000, INSTRUCTION_LOAD_SP},       /* and from another register */
    {0, 0, INSTRUCTION_OTHER},
};

static const struct encoding narrow_encodings[] = {
    {0xff87, 0x4780, INSTRUCTION_CALL},          /* blx */
    {0xffff, 0x4770, INSTRUCTION_RETURN},        /* bx lr */
    {0xffff, 0x46f7, INSTRUCTION_RETURN},        /* mov pc, lr */
    {0xff00, 0xbd00, INSTRUCTION_RETURN},        /* pop {..., pc} */
    {0xff87, 0x4700, INSTRUCTION_INDIRECT_JUMP}, /* bx */
    {0xfd87, 0x4487, INSTRUCTION_INDIRECT_JUMP}, /* add pc; mov pc */
    {0xff87, 0x4685, INSTRUCTION_LOAD_SP},       /* mov sp */
    {0xff00, 0xdf00, INSTRUCTION_SYSTEM_CALL},
    {0xff00, 0xbe00, INSTRUCTION_TRAP},
    {0xffff, 0xde01, INSTRUCTION_TRAP},
    {0xff00, 0xde00, INSTRUCTION_OTHER},  /* udf */
    {0xf000, 0xd000, INSTRUCTION_BRANCH}, /* b.cond */
    {0xf800, 0xe000, INSTRUCTION_BRANCH}, /* b */
    {0xf500, 0xb100, INSTRUCTION_BRANCH}, /* cbz, cbnz */
    {0, 0, INSTRUCTION_OTHER},
};

/* The first halfword is the upper one. */
static const struct encoding wide_encodings[] = {
    {0xf800c000, 0xf000c000, INSTRUCTION_CALL},          /* bl, blx */
    {0xf800d000, 0xf0009000, INSTRUCTION_BRANCH},        /* b */
    {0xfb80d000, 0xf3808000, INSTRUCTION_OTHER},         /* hints and barriers */
    {0xf800d000, 0xf0008000, INSTRUCTION_BRANCH},        /* b.cond */
    {0xffff8000, 0xe8bd8000, INSTRUCTION_RETURN},        /* pop {..., pc} */
    {0xffffff00, 0xf85dfb00, INSTRUCTION_RETURN},        /* ldr pc, [sp], #n */
    {0xfe508000, 0xe8108000, INSTRUCTION_INDIRECT_JUMP}, /* ldm with pc */
    {0xff70f000, 0xf850f000, INSTRUCTION_INDIRECT_JUMP}, /* ldr pc */
    {0xfff0ffe0, 0xe8d0f000, INSTRUCTION_INDIRECT_JUMP}, /* tbb, tbh */
    {0xff70f000, 0xf850d000, INSTRUCTION_LOAD_SP},       /* ldr sp */
    {0xfff00000, 0xe8500000, INSTRUCTION_LOAD_EXCLUSIVE},
    {0xfff00040, 0xe8d00040, INSTRUCTION_LOAD_EXCLUSIVE},
    {0xfff00000, 0xe8400000, INSTRUCTION_STORE_EXCLUSIVE},
    {0xfff00040, 0xe8c00040, INSTRUCTION_STORE_EXCLUSIVE},
    {0x000f0000, 0x000d0000, INSTRUCTION_OTHER},   /* arithmetic from sp */
    {0xf8008f00, 0xf0000d00, INSTRUCTION_LOAD_SP}, /* and to sp from another register */
    {0xfe000f00, 0xea000d00, INSTRUCTION_LOAD_SP},
    {0, 0, INSTRUCTION_OTHER},
};

static enum instruction_kind kind_in(const struct encoding *table, uint32_t word)
{
    while ((word & table->mask) != table->value)
        table++;
    return table->kind;
}

static struct instruction decode_arm(uint32_t word)
{
    unsigned condition = word >> 28;

    if (condition == UNCONDITIONAL_SPACE)
        return (struct instruction){field(word, 25, 3) == 5 ? INSTRUCTION_CALL : INSTRUCTION_OTHER,
                                    .size = 4};
    return (struct instruction){kind_in(arm_encodings, word), .size = 4,
                                .displacement = 8 + 4 * signed_field(word, 0, 24),
                                .is_conditional = condition != ALWAYS};
}

static int64_t narrow_displacement(uint32_t half)
{
    if (half >> 12 == 0xb)
        return 4 + 2 * (field(half, 9, 1) << 5 | field(half, 3, 5));
    return 4 + 2 * signed_field(half, 0, half >> 12 == 0xd ? 8 : 11);
}

static int64_t wide_displacement(uint32_t word)
{
    unsigned sign = field(word, 26, 1), first = field(word, 13, 1), second = field(word, 11, 1);
    uint32_t low = field(word, 0, 11);

    if (!(word & 0x5000))
        return 4 + 2 * signed_field(sign << 19 | second << 18 | first << 17 | field(word, 16, 6) << 11 | low,
                                    0, 20);
    return 4 + 2 * signed_field(sign << 23 | (first == sign) << 22 | (second == sign) << 21 |
                                    field(word, 16, 10) << 11 | low,
                                0, 24);
}

/* An `it` may stand before any instruction. But nobody puts one before a call of the next instruction. */
static struct instruction decode_thumb(uint32_t first, uint32_t second)
{
    uint32_t word = first << 16 | second;

    if (first < 0xe800)
        return (struct instruction){kind_in(narrow_encodings, first), .size = 2,
                                    .displacement = narrow_displacement(first), .is_conditional = true};
    return (struct instruction){kind_in(wide_encodings, word), .size = 4,
                                .displacement = wide_displacement(word),
                                .is_conditional = word != 0xf000f800 && word != 0xf000e800};
}

static struct instruction decode(const uint8_t *code, unsigned mode)
{
    uint32_t word = load_unsigned(code, 4, false);

    return mode ? decode_thumb(word & 0xffff, word >> 16) : decode_arm(word);
}

static const struct system_call system_calls[] = {
    {CALL_RT_SIGACTION, 174}, {CALL_OLD_SIGACTION, 67}, {CALL_SIGRETURN, 119},
    {CALL_SIGRETURN, 173},                                                /* rt_sigreturn */
    {CALL_CLONE, 120},        {CALL_FORK, 2},           {CALL_FORK, 190}, /* vfork */
    {CALL_EXEC, 11},          {CALL_EXEC, 387},                           /* execveat */
    {CALL_EXIT_THREAD, 1},    {CALL_NEVER_WAITS, 175},                    /* rt_sigprocmask */
    {CALL_NEVER_WAITS, 338},                                              /* set_robust_list */
    {CALL_NEVER_WAITS, 398},                                              /* rseq */
    {CALL_MAP, 192},                                                      /* mmap2 */
    {CALL_MAP, 91},                                                       /* munmap */
    {CALL_MAP, 163},                                                      /* mremap */
    {CALL_OTHER, 0},
};

const struct arch_execution execution_arm = {
    .decode = decode,
    .snippets = {{.system_call = {4, {0x00, 0x00, 0x00, 0xef}},
                  .no_operation = {4, {0x00, 0x00, 0xa0, 0xe1}},
                  .jump_to_itself = {4, {0xfe, 0xff, 0xff, 0xea}}},
                 {.system_call = {2, {0x00, 0xdf}},
                  .no_operation = {2, {0xc0, 0x46}},
                  .jump_to_itself = {2, {0xfe, 0xe7}}}},
    .system_call_registers = "r7 r0 r0 r1 r2 r3",
    .argument_registers = "r0 r1",
    .signal_context = "- - - r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 sp lr pc -",
    .system_calls = system_calls,
    .qemu_register_reader = "arm_cpu_gdb_read_register",
    .plain_frame_mark = 0x5ac3c35a,
    .mode_register = {.name = "cpsr", .stub = 25, .context_word = 19, .bit = 1 << 5},
};
