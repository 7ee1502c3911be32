/*
 * RV64, from LLVM's text, which spells a compressed instruction as the full one. An instruction writes its
 * first operand, unless it is one of the kinds that are named here.
 */
#include "arch/meaning.h"

#include <stdlib.h>

extern const struct arch arch_riscv64;

enum {
    RETURN_ADDRESS = 1
};

/* NO_REGISTER for the zero register, and UNTRACKED for an operand that is no general register. */
static unsigned number_of(const char *operand)
{
    for (size_t i = 0; *operand >= 'a' && *operand <= 't' && i < arch_riscv64.register_count; i++) {
        const struct arch_register *entry = &arch_riscv64.registers[i];

        if (entry->name[0] == operand[0] && entry->name[1] == operand[1] && strcmp(entry->name, operand) == 0)
            return entry->number;
    }
    return strcmp(operand, "zero") == 0 ? NO_REGISTER : UNTRACKED;
}

static int64_t number_in(const char *operand)
{
    return strtoull(operand, NULL, 0);
}

/* The register in "16(sp)", or a register by itself. */
static unsigned base_of(const char *operand)
{
    const char *bracket = strchr(operand, '(');
    char name[8] = "";

    if (!bracket)
        return number_of(operand);
    memcpy(name, bracket + 1, strcspn(bracket + 1, ")") % sizeof name);
    return number_of(name);
}

static unsigned size_of_letter(char letter)
{
    return letter == 'b' ? 1 : letter == 'h' ? 2 : letter == 'w' ? 4 : 8;
}

static void read_access(const struct spelling *spelling, const char *place, struct meaning *meaning)
{
    const char *mnemonic = spelling->mnemonic;
    unsigned data = number_of(spelling->operands[0]);
    struct effect *effect = NULL;

    if (is_word_of(mnemonic, " sb sh sw sd fsh fsw fsd ")) {
        effect = add_effect(meaning, EFFECT_STORE, data == UNTRACKED ? NO_REGISTER : data, base_of(place), 0);
    } else if (is_word_of(mnemonic, " lb lh lw ld lbu lhu lwu ") && data < NO_REGISTER) {
        effect = add_effect(meaning, EFFECT_LOAD, data, base_of(place), 0);
        effect->is_signed = !mnemonic[2];
    }
    if (effect) {
        effect->offset = number_in(place);
        effect->size = size_of_letter(mnemonic[1 + (*mnemonic == 'f')]);
        return;
    }
    meaning->written = register_bit(data);
    meaning->reads_elsewhere = true;
    if (starts_with(mnemonic, "amo") || starts_with(mnemonic, "sc.") || starts_with(mnemonic, "vs")) {
        meaning->read = register_bit(number_of(spelling->operands[1]));
        meaning->writes_elsewhere = true;
        add_effect(meaning, EFFECT_STORE, NO_REGISTER, base_of(place), 0)->size = 1;
    }
}

/* add, sub and Zba's sh2add, with their forms for 32 bits. */
static bool read_sum(const struct spelling *spelling, unsigned target, struct meaning *meaning)
{
    const char *mnemonic = spelling->mnemonic;
    unsigned first = number_of(spelling->operands[1]), second = number_of(spelling->operands[2]);

    if (is_word_of(mnemonic, " add addw sub subw ")) {
        add_indexed_sum(meaning, target, first, second, 0, *mnemonic == 's');
        return true;
    }
    if (!is_word_of(mnemonic, " sh1add sh2add sh3add sh1add.uw sh2add.uw sh3add.uw add.uw "))
        return false;
    if (strchr(mnemonic, '.')) {
        add_extension(meaning, TEMPORARY, first, 4, false);
        first = TEMPORARY;
    }
    add_indexed_sum(meaning, target, second, first, *mnemonic == 's' ? mnemonic[2] - '0' : 0, false);
    return true;
}

/* Returns false for an instruction that has no description of its own. */
static bool read_computation(const struct spelling *spelling, unsigned target, struct meaning *meaning)
{
    const char *mnemonic = spelling->mnemonic, *const *operands = spelling->operands;
    unsigned source = number_of(operands[1]);
    int64_t number = number_in(operands[spelling->count - 1]);

    if (is_word_of(mnemonic, " addi addiw mv "))
        add_effect(meaning, EFFECT_SUM, target, source, number);
    else if (strcmp(mnemonic, "li") == 0)
        add_effect(meaning, EFFECT_SUM, target, NO_REGISTER, number);
    else if (is_word_of(mnemonic, " lui auipc "))
        add_effect(meaning, EFFECT_SUM, target, *mnemonic == 'l' ? NO_REGISTER : OWN_ADDRESS,
                   (int32_t)((uint32_t)number << 12));
    else if (strcmp(mnemonic, "andi") == 0)
        add_effect(meaning, EFFECT_MASK, target, source, number);
    else if (is_word_of(mnemonic, " slli slliw "))
        add_indexed_sum(meaning, target, NO_REGISTER, source, number, false);
    else if (strcmp(mnemonic, "srli") == 0)
        add_effect(meaning, EFFECT_SHIFT_RIGHT, target, source, 0)->shift = number;
    else if (is_word_of(mnemonic, " sext.b sext.h sext.w zext.b zext.h zext.w "))
        add_extension(meaning, target, source, size_of_letter(mnemonic[5]), *mnemonic == 's');
    else if (strcmp(mnemonic, "csrr") == 0 && strcmp(operands[1], "vlenb") == 0)
        add_effect(meaning, EFFECT_SUM, target, NO_REGISTER, 0)->vectors = 1;
    else if (!read_sum(spelling, target, meaning))
        return false;
    if (is_word_of(mnemonic, " addiw addw subw slliw "))
        add_extension(meaning, target, target, 4, true);
    return true;
}

static void read_operands(const struct spelling *spelling, struct meaning *meaning)
{
    /* With one operand, these set a floating-point control register from it. */
    bool only_reads = spelling->count == 1 && is_word_of(spelling->mnemonic, " fscsr fsrm fsflags ");
    unsigned target = only_reads ? UNTRACKED : number_of(spelling->operands[0]);

    meaning->written = register_bit(target);
    meaning->writes_elsewhere = target == UNTRACKED;
    meaning->reads_elsewhere = strchr("fvc", *spelling->mnemonic);
    for (size_t i = 1; i < spelling->count; i++)
        meaning->read |= register_bit(number_of(spelling->operands[i]));
}

static void read_branch(const struct spelling *spelling, struct meaning *meaning)
{
    static const char *const names[] = {
        [IF_EQUAL] = "beq", [IF_NOT_EQUAL] = "bne", [IF_BELOW] = "bltu", [IF_NOT_BELOW] = "bgeu"};

    meaning->control = CONTROL_BRANCH;
    for (enum condition each = IF_EQUAL; each <= IF_NOT_BELOW; each++) {
        if (strcmp(names[each], spelling->mnemonic) != 0)
            continue;
        meaning->condition = each;
        add_effect(meaning, EFFECT_COMPARE, NO_REGISTER, number_of(spelling->operands[0]), 0)->index =
            number_of(spelling->operands[1]);
    }
}

/* Returns false for an instruction after which the next one simply follows. */
static bool read_control(const struct spelling *spelling, const char *last, struct meaning *meaning)
{
    const char *mnemonic = spelling->mnemonic;

    if (!strchr("bdejmrsu", *mnemonic) || (*mnemonic == 's' && mnemonic[1] != 'r'))
        return false;
    if (is_word_of(mnemonic, " j jal jr jalr ")) {
        unsigned link = spelling->count > 1 ? number_of(spelling->operands[0]) : RETURN_ADDRESS;

        meaning->link = mnemonic[1] == 'a' ? link : NO_REGISTER;
        meaning->control = meaning->link == NO_REGISTER ? CONTROL_JUMP : CONTROL_CALL;
        if (strchr(mnemonic, 'r')) {
            add_effect(meaning, EFFECT_SUM, TEMPORARY, base_of(last), number_in(last));
            meaning->through = TEMPORARY;
        }
    } else if (strcmp(mnemonic, "ret") == 0) {
        meaning->control = CONTROL_RETURN;
        meaning->through = RETURN_ADDRESS;
    } else if (is_word_of(mnemonic, " beq bne blt bge bltu bgeu beqz bnez blez bgez bltz bgtz ")) {
        read_branch(spelling, meaning);
    } else if (is_word_of(mnemonic, " ecall ebreak unimp ")) {
        meaning->control = mnemonic[1] == 'c' ? CONTROL_SYSTEM_CALL
                           : *mnemonic == 'e' ? CONTROL_BREAKPOINT
                                              : CONTROL_TRAP;
        meaning->is_padding = *mnemonic == 'u' && meaning->size == 2;
    } else if (is_word_of(mnemonic, " mret sret uret dret ")) {
        meaning->control = CONTROL_UNKNOWN;
    } else {
        return false;
    }
    meaning->destination = number_in(last);
    return true;
}

static void interpret(const struct spelling *spelling, struct meaning *meaning)
{
    const char *last = spelling->operands[spelling->count ? spelling->count - 1 : 0];
    unsigned target = number_of(spelling->operands[0]);

    meaning->changes_flags = true;
    meaning->is_padding = strcmp(spelling->mnemonic, "nop") == 0;
    if (read_control(spelling, last, meaning))
        return;
    for (size_t i = 0; i < spelling->count; i++) {
        if (strchr(spelling->operands[i], '(')) {
            read_access(spelling, spelling->operands[i], meaning);
            return;
        }
    }
    if (target >= NO_REGISTER || !read_computation(spelling, target, meaning))
        read_operands(spelling, meaning);
}

static unsigned size_of(uint8_t first_byte)
{
    return (first_byte & 3) == 3 ? 4 : 2;
}

const struct arch_meaning meaning_riscv64 = {
    .llvm_target = "RISCV",
    .llvm_triple = "riscv64-linux-gnu",
    .llvm_features =
        "+m,+a,+f,+d,+c,+v,+zfh,+zba,+zbb,+zbc,+zbs,+zbkb,+zbkc,+zbkx,+zknd,+zkne,+zknh,+zksed,+zksh",
    .size_of = size_of,
    .interpret = interpret,
    .register_prefix = "",
    .other_link = "t0",
    .system_call_number = "a7",
    .system_call_result = "a0",
    .thread_calls = {220, 435},
    .signal_returns = {139, 139},
    .relative_relocation = 3,
};
