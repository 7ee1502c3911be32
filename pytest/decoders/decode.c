/*
 * decode ARCH: reads an address with its mode and an instruction, in hex, from each line, and prints what the
 * built-in unwinder's decoder and the recorder's make of it: "FLOW SIZE DISPLACEMENT SP-CHANGE
 * WRITTEN,REGISTERS KIND SIZE".
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "arch/execution.h"
#include "arch/frames.h"

static void print_effect(const struct arch *arch, const uint8_t *code, uint64_t address)
{
    static const char *const flows[] = {
        [FLOW_NEXT] = "next",     [FLOW_PADDING] = "next",           [FLOW_BRANCH] = "branch",
        [FLOW_JUMP] = "jump",     [FLOW_INDIRECT_JUMP] = "indirect", [FLOW_CALL] = "call",
        [FLOW_RETURN] = "return", [FLOW_DEAD_END] = "dead-end",
    };
    struct instruction_effect effect = {0};
    bool is_known = arch_frames(arch)->read_instruction(code, address, &effect);
    uint64_t written = effect.clobbered;
    int64_t sp_change = 0;

    for (const struct word_move *move = effect.moves; move < effect.moves + effect.move_count; move++) {
        if (move->kind != MOVE_STORE)
            written |= register_bit(move->target);
        if (move->kind == MOVE_ADD && move->target == arch_sp(arch) && move->base == move->target)
            sp_change += move->offset;
    }
    printf("%s %u %" PRId64 " %" PRId64 " -", is_known ? flows[effect.flow] : "unknown", effect.size,
           effect.displacement, sp_change);
    for (size_t i = 0; i < arch->register_count; i++)
        if (written & register_bit(arch->registers[i].number))
            printf(",%s", arch->registers[i].name);
}

static void print_kind(const struct arch *arch, const uint8_t *code, unsigned mode)
{
    static const char *const kinds[INSTRUCTION_BRANCH + 1] = {
        [INSTRUCTION_CALL] = "call",
        [INSTRUCTION_RETURN] = "return",
        [INSTRUCTION_INDIRECT_JUMP] = "indirect",
        [INSTRUCTION_SYSTEM_CALL] = "system-call",
        [INSTRUCTION_BRANCH] = "branch",
    };
    struct instruction instruction = arch_execution(arch)->decode(code, mode);

    printf(" %s %u\n", kinds[instruction.kind] ?: "other", instruction.size);
}

int main(int count, char **arguments)
{
    const struct arch *arch = count == 2 ? arch_by_name(arguments[1]) : NULL;
    char line[2 * INSTRUCTION_WINDOW + 20];

    if (!arch)
        errx(2, "usage: decode ARCH");
    while (fgets(line, sizeof line, stdin)) {
        uint8_t code[INSTRUCTION_WINDOW] = {0};
        char *digits;
        uint64_t address = strtoull(line, &digits, 16);

        digits += strspn(digits, " ");
        for (size_t i = 0; i < strcspn(digits, "\n") / 2 && i < sizeof code; i++)
            code[i] = strtoul((char[]){digits[2 * i], digits[2 * i + 1], '\0'}, NULL, 16);
        print_effect(arch, code, address);
        print_kind(arch, code, arch_mode_of(arch, address));
    }
    return 0;
}
