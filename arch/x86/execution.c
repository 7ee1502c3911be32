#include "arch/x86/execution.h"

#include <string.h>

#define REX_R 4
#define REX_B 1
#define ENCODED_SP 4
#define MAX_PREFIXES 10

static bool loads_sp(const uint8_t *code, unsigned rex)
{
    bool register_is_sp = (code[1] >> 3 & 7) == ENCODED_SP && !(rex & REX_R);
    bool operand_is_sp = (code[1] & 0xc7) == (0xc0 | ENCODED_SP) && !(rex & REX_B);
    bool base_is_sp = (code[1] & 7) == ENCODED_SP && (code[2] & 7) == ENCODED_SP && !(rex & REX_B);

    switch (code[0]) {
    case 0x89: /* mov to the operand */
        return operand_is_sp;
    case 0x8b: /* mov to the register */
        return register_is_sp;
    case 0x87: /* xchg */
        return register_is_sp || operand_is_sp;
    case 0x8d: /* lea */
        return register_is_sp && !base_is_sp;
    case 0x5c: /* pop */
    case 0x94: /* xchg with the accumulator */
        return !(rex & REX_B);
    default:
        return code[0] == 0xc9; /* leave */
    }
}

static enum instruction_kind kind_of(const uint8_t *code, unsigned rex)
{
    unsigned extension = code[1] >> 3 & 7;

    /* `call 1f; 1: pop` only reads the pc. */
    if (code[0] == 0xe8)
        return memcmp(code + 1, "\0\0\0\0", 4) == 0 && (code[5] & 0xf8) == 0x58 ? INSTRUCTION_OTHER
                                                                                : INSTRUCTION_CALL;
    if (code[0] == 0xff && extension == 2)
        return INSTRUCTION_CALL;
    if (code[0] == 0xff && extension == 4)
        return INSTRUCTION_INDIRECT_JUMP;
    if (code[0] == 0xc2 || code[0] == 0xc3)
        return INSTRUCTION_RETURN;
    if (code[0] == 0xcc)
        return INSTRUCTION_TRAP;
    return loads_sp(code, rex) ? INSTRUCTION_LOAD_SP : INSTRUCTION_OTHER;
}

/* In 32-bit code it is `int $0x80` or, in the kernel's vDSO, sysenter or syscall. */
static bool is_system_call(const uint8_t *code, bool is_64_bit)
{
    return memcmp(code, "\x0f\x05", 2) == 0 ||
           (!is_64_bit && (memcmp(code, "\xcd\x80", 2) == 0 || memcmp(code, "\x0f\x34", 2) == 0));
}

/* The size of a direct jump, without its prefixes; 0 for any other instruction. */
static unsigned branch_size(const uint8_t *code)
{
    if (code[0] == 0xeb || (code[0] & 0xf0) == 0x70 ||
        (code[0] & 0xfc) == 0xe0) /* the last are loop and jrcxz */
        return 2;
    if (code[0] == 0xe9)
        return 5;
    return code[0] == 0x0f && (code[1] & 0xf0) == 0x80 ? 6 : 0;
}

static struct instruction decode(const uint8_t *start, bool is_64_bit)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    const uint8_t *code = start;
    unsigned rex = 0;

    while (code - start < MAX_PREFIXES - 1 && memchr(prefixes, *code, sizeof prefixes))
        code++;
    if (is_64_bit && (*code & 0xf0) == 0x40)
        rex = *code++;
    if (is_system_call(code, is_64_bit))
        return (struct instruction){.kind = INSTRUCTION_SYSTEM_CALL, .size = code + 2 - start};
    if (branch_size(code))
        return (struct instruction){.kind = INSTRUCTION_BRANCH, .size = code + branch_size(code) - start};
    return (struct instruction){
        .kind = kind_of(code, rex),
        .popped = code[0] == 0xc2 ? code[1] | code[2] << 8 : 0,
    };
}

struct instruction x86_decode_32(const uint8_t *code, __attribute__((unused)) unsigned mode)
{
    return decode(code, false);
}

struct instruction x86_decode_64(const uint8_t *code, __attribute__((unused)) unsigned mode)
{
    return decode(code, true);
}
