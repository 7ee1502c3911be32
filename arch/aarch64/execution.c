#include "arch/execution.h"

/* The first match counts. A branch's displacement is a signed count of instructions. */
static const struct {
    uint32_t mask, value;
    enum instruction_kind kind;
    unsigned displacement_shift, displacement_bits;
} encodings[] = {
    {0xfc000000, 0x94000000, INSTRUCTION_CALL, 0, 0},          /* bl */
    {0xfefff000, 0xd63f0000, INSTRUCTION_CALL, 0, 0},          /* blr, blraa, blrab */
    {0xfffff000, 0xd65f0000, INSTRUCTION_RETURN, 0, 0},        /* ret, retaa, retab */
    {0xfefff000, 0xd61f0000, INSTRUCTION_INDIRECT_JUMP, 0, 0}, /* br, braa, brab */
    {0xffe0001f, 0xd4000001, INSTRUCTION_SYSTEM_CALL, 0, 0},
    {0xffe0001f, 0xd4200000, INSTRUCTION_TRAP, 0, 0},
    {0xbf8003ff, 0x910003ff, INSTRUCTION_OTHER, 0, 0},           /* add or sub sp, sp, #immediate */
    {0xbfe003ff, 0x8b2003ff, INSTRUCTION_OTHER, 0, 0},           /* add or sub sp, sp, xM */
    {0xbf80001f, 0x9100001f, INSTRUCTION_LOAD_SP, 0, 0},         /* add or sub sp, xN, #immediate */
    {0xbfe0001f, 0x8b20001f, INSTRUCTION_LOAD_SP, 0, 0},         /* add or sub sp, xN, xM */
    {0xff80001f, 0x9200001f, INSTRUCTION_LOAD_SP, 0, 0},         /* and sp, xN, #mask */
    {0x3fe00000, 0x08400000, INSTRUCTION_LOAD_EXCLUSIVE, 0, 0},  /* ldxr, ldaxr */
    {0xbfe00000, 0x88600000, INSTRUCTION_LOAD_EXCLUSIVE, 0, 0},  /* ldxp, ldaxp */
    {0x3fe00000, 0x08000000, INSTRUCTION_STORE_EXCLUSIVE, 0, 0}, /* stxr, stlxr */
    {0xbfe00000, 0x88200000, INSTRUCTION_STORE_EXCLUSIVE, 0, 0}, /* stxp, stlxp */
    {0xfc000000, 0x14000000, INSTRUCTION_BRANCH, 0, 26},         /* b */
    {0xff000000, 0x54000000, INSTRUCTION_BRANCH, 5, 19},         /* b.cond */
    {0x7e000000, 0x34000000, INSTRUCTION_BRANCH, 5, 19},         /* cbz, cbnz */
    {0x7e000000, 0x36000000, INSTRUCTION_BRANCH, 5, 14},         /* tbz, tbnz */
};

static struct instruction decode(const uint8_t *code, __attribute__((unused)) unsigned mode)
{
    uint32_t word = code[0] | code[1] << 8 | code[2] << 16 | (uint32_t)code[3] << 24;
    struct instruction instruction = {.size = 4};

    for (size_t i = 0; i < sizeof encodings / sizeof encodings[0]; i++) {
        unsigned bits = encodings[i].displacement_bits;

        if ((word & encodings[i].mask) != encodings[i].value)
            continue;
        instruction.kind = encodings[i].kind;
        if (bits) {
            int32_t at_top = (int32_t)(word >> encodings[i].displacement_shift << (32 - bits));

            instruction.displacement = (int64_t)(at_top >> (32 - bits)) * 4;
        }
        break;
    }
    return instruction;
}

static const struct system_call system_calls[] = {
    {CALL_RT_SIGACTION, 134}, {CALL_SIGRETURN, 139},   {CALL_CLONE, 220},
    {CALL_EXEC, 221},         {CALL_EXEC, 281},        /* execveat */
    {CALL_EXIT_THREAD, 93},   {CALL_NEVER_WAITS, 135}, /* rt_sigprocmask */
    {CALL_NEVER_WAITS, 99},                            /* set_robust_list */
    {CALL_NEVER_WAITS, 293},                           /* rseq */
    {CALL_MAP, 222},                                   /* mmap */
    {CALL_MAP, 215},                                   /* munmap */
    {CALL_MAP, 216},                                   /* mremap */
    {CALL_OTHER, 0},
};

const struct arch_execution execution_aarch64 = {
    .decode = decode,
    .snippets = {{.system_call = {4, {0x01, 0x00, 0x00, 0xd4}},
                  .no_operation = {4, {0x1f, 0x20, 0x03, 0xd5}},
                  .jump_to_itself = {4, {0x00, 0x00, 0x00, 0x14}}}},
    .system_call_registers = "x8 x0 x0 x1 x2 x3",
    .argument_registers = "x0 x1",
    .signal_context = "- x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 "
                      "x23 x24 x25 x26 x27 x28 x29 x30 sp pc",
    .system_calls = system_calls,
    .qemu_register_reader = "aarch64_cpu_gdb_read_register",
    /* GDB 13 cannot cross a signal frame that has SVE state. QEMU's own signing algorithm is the fast one. */
    .default_cpu = "max,sve=off,sme=off,pauth-impdef=on",
    .branch_type = {.byte = 1, .bits = 0x0c}, /* PSTATE.BTYPE */
    .authentication = {.hwcap = 1u << 30, .mask_register = "pauth_cmask", .mask = 0x007f000000000000},
};
