/*
 * A64, from LLVM's text. An instruction writes its first operand, unless it is one of the kinds that are
 * named here.
 */
#include "arch/meaning.h"

#include <stdlib.h>

enum {
    FRAME_LINK = 30,
    STACK = 31
};

/* The bytes of a vector and of a predicate, in units of VG. */
#define VECTOR_BYTES 8
#define PREDICATE_BYTES 1

/* NO_REGISTER for the zero register, and UNTRACKED for an operand that is no general register. */
static unsigned number_of(const char *operand)
{
    if (starts_with(operand, "sp") || starts_with(operand, "wsp"))
        return strchr(",]", operand[2 + (*operand == 'w')]) ? STACK : UNTRACKED;
    if (*operand != 'x' && *operand != 'w')
        return UNTRACKED;
    if (starts_with(operand + 1, "zr"))
        return NO_REGISTER;
    return operand[1] >= '0' && operand[1] <= '9' ? strtoul(operand + 1, NULL, 10) : UNTRACKED;
}

static bool is_general(const char *operand)
{
    return number_of(operand) < NO_REGISTER;
}

/* The first number in a text such as "#-16" or "lsl #12"; 0 if it has none. */
static int64_t number_in(const char *text)
{
    const char *mark = strchr(text, '#');

    return strtoull(mark ? mark + 1 : text, NULL, 0);
}

static unsigned size_of_letter(char letter)
{
    static const char letters[] = "bhsdq";
    const char *found = letter ? strchr(letters, letter) : NULL;

    return found ? 1u << (found - letters) : letter == 'w' ? 4 : 8;
}

/* `modifier` is as in "sxtw #2" or "lsl #3". Returns the register that holds the extended value. */
static unsigned extended(struct meaning *meaning, const char *operand, const char *modifier)
{
    if (!starts_with(modifier + !!*modifier, "xt") || modifier[3] == 'x')
        return number_of(operand);
    add_extension(meaning, TEMPORARY, number_of(operand), size_of_letter(modifier[3]), *modifier == 's');
    return TEMPORARY;
}

/* The effect that stands for "[x1, #16]", "[x1, w2, uxtw #2]" or "[sp, #1, mul vl]", or for a literal. */
static struct effect read_address(struct meaning *meaning, const char *operand, char data_letter)
{
    const char *second = strchr(operand, ','), *third = second ? strchr(second + 1, ',') : NULL;
    struct effect address = {.base = number_of(operand + 1), .index = NO_REGISTER};

    if (*operand != '[') {
        address.base = OWN_ADDRESS;
        address.offset = number_in(operand);
    } else if (third && starts_with(third, ", mul")) {
        address.vectors = number_in(second) * (data_letter == 'p' ? PREDICATE_BYTES : VECTOR_BYTES);
    } else if (second && second[2] == '#') {
        address.offset = number_in(second);
    } else if (second) {
        address.index = extended(meaning, second + 2, third ? third + 2 : "");
        address.shift = third ? number_in(third) : 0;
    }
    return address;
}

static void add_access(struct meaning *meaning, enum effect_kind kind, unsigned target, struct effect address)
{
    address.kind = kind;
    address.target = target;
    meaning->effects[meaning->effect_count++] = address;
}

/* Plain loads and stores of one or two registers. */
static void read_transfer(const struct spelling *spelling, size_t count, struct effect address,
                          struct meaning *meaning)
{
    const char *mnemonic = spelling->mnemonic;
    char last = mnemonic[strlen(mnemonic) - 1];
    bool is_load = *mnemonic == 'l';
    /* The second address must not depend on what the first load brings. */
    bool is_backwards = is_load && number_of(spelling->operands[0]) == address.base;

    address.size = size_of_letter(strchr("bhw", last) ? last : *spelling->operands[0]);
    address.is_signed = strchr(mnemonic + 1, 's') != NULL;
    for (size_t step = 0; step < count; step++) {
        size_t i = is_backwards ? count - 1 - step : step;
        const char *data = spelling->operands[i];
        struct effect part = address;

        part.offset += i * address.size;
        if (!is_load)
            add_access(meaning, EFFECT_STORE, is_general(data) ? number_of(data) : NO_REGISTER, part);
        else if (is_general(data))
            add_access(meaning, EFFECT_LOAD, number_of(data), part);
    }
}

/* Exclusive, atomic and vector accesses, and those of tags, which leave the data alone. */
static void read_other_access(const struct spelling *spelling, size_t count, struct effect address,
                              struct meaning *meaning)
{
    const char *mnemonic = spelling->mnemonic;
    bool is_load = starts_with(mnemonic, "ld"), has_status = !is_load && strchr(mnemonic, 'x');
    bool swaps = starts_with(mnemonic, "swp") || (is_load && count == 2 && !strchr(mnemonic + 2, 'p')) ||
                 starts_with(mnemonic, "ldsetp") || starts_with(mnemonic, "ldclrp");
    bool compares = starts_with(mnemonic, "cas");

    if (starts_with(mnemonic, "prf") || is_word_of(mnemonic, " stg st2g stzg stz2g stgm "))
        return;
    for (size_t i = 0; i < count; i++) {
        bool is_written = swaps ? i == 1 : compares ? i < count / 2 : is_load || (has_status && i == 0);

        *(is_written ? &meaning->written : &meaning->read) |= register_bit(number_of(spelling->operands[i]));
    }
    meaning->reads_elsewhere = true;
    meaning->writes_elsewhere = !is_load || swaps;
    address.size = 1;
    if (meaning->writes_elsewhere)
        add_access(meaning, EFFECT_STORE, NO_REGISTER, address);
}

/* `place` is the operand that gives the address. */
static void read_access(const struct spelling *spelling, size_t place, struct meaning *meaning)
{
    const char *operand = spelling->operands[place], *after = spelling->operands[place + 1];
    struct effect address = read_address(meaning, operand, *spelling->operands[0]);

    if (place == 0 || place > 4 || strstr(spelling->mnemonic, "64b")) {
        meaning->control = CONTROL_UNKNOWN;
        return;
    }
    if (place <= 2 &&
        is_word_of(spelling->mnemonic,
                   " ldr ldrb ldrh ldrsb ldrsh ldrsw ldur ldurb ldurh ldursb ldursh ldursw ldp ldpsw "
                   "ldnp str strb strh stur sturb sturh stp stnp stgp "))
        read_transfer(spelling, place, address, meaning);
    else
        read_other_access(spelling, place, address, meaning);
    if (address.base >= NO_REGISTER)
        return;
    if (strchr(operand, '!'))
        add_effect(meaning, EFFECT_SUM, address.base, address.base, address.offset);
    else if (*after == '#')
        add_effect(meaning, EFFECT_SUM, address.base, address.base, number_in(after));
    else if (*after)
        add_indexed_sum(meaning, address.base, address.base, number_of(after), 0, false);
}

static bool read_sum(const struct spelling *spelling, unsigned target, struct meaning *meaning)
{
    const char *const *operands = spelling->operands;
    bool subtracts = *spelling->mnemonic == 's';

    if (*operands[2] == '#') {
        uint64_t offset = (uint64_t)number_in(operands[2]) << number_in(operands[3]);

        add_effect(meaning, EFFECT_SUM, target, number_of(operands[1]), subtracts ? -offset : offset);
    } else if (starts_with(operands[3], "lsr") || starts_with(operands[3], "asr")) {
        return false;
    } else {
        add_indexed_sum(meaning, target, number_of(operands[1]), extended(meaning, operands[2], operands[3]),
                        number_in(operands[3]), subtracts);
    }
    return true;
}

/* What SVE code counts a frame's size with. */
static bool read_vector_count(const struct spelling *spelling, unsigned target, struct meaning *meaning)
{
    const char *mnemonic = spelling->mnemonic, *const *operands = spelling->operands;

    if (is_word_of(mnemonic, " addvl addpl ")) {
        add_effect(meaning, EFFECT_SUM, target, number_of(operands[1]), 0)->vectors =
            number_in(operands[2]) * (mnemonic[3] == 'v' ? VECTOR_BYTES : PREDICATE_BYTES);
        return true;
    }
    if (!is_word_of(mnemonic, " cntb cnth cntw cntd incb inch incw incd decb dech decw decd ") ||
        (*operands[1] && strcmp(operands[1], "all") != 0))
        return false;

    int count = VECTOR_BYTES / size_of_letter(mnemonic[3]) * (*operands[2] ? number_in(operands[2]) : 1);

    add_effect(meaning, EFFECT_SUM, target, *mnemonic == 'c' ? NO_REGISTER : target, 0)->vectors =
        *mnemonic == 'd' ? -count : count;
    return true;
}

/* Returns false for an instruction that has no description of its own. */
static bool read_computation(const struct spelling *spelling, unsigned target, struct meaning *meaning)
{
    const char *mnemonic = spelling->mnemonic, *const *operands = spelling->operands;
    unsigned source = number_of(operands[1]);

    if (is_word_of(mnemonic, " add adds sub subs "))
        return read_sum(spelling, target, meaning);
    if (is_word_of(mnemonic, " adr adrp ")) {
        add_effect(meaning, EFFECT_SUM, target, mnemonic[3] ? OWN_PAGE : OWN_ADDRESS, number_in(operands[1]));
    } else if (strcmp(mnemonic, "mov") == 0 && (*operands[1] == '#' || source != UNTRACKED)) {
        add_effect(meaning, EFFECT_SUM, target, source == UNTRACKED ? NO_REGISTER : source,
                   source == UNTRACKED ? number_in(operands[1]) : 0);
    } else if (strcmp(mnemonic, "movk") == 0) {
        add_effect(meaning, EFFECT_MASK, target, target, ~(UINT64_C(0xffff) << number_in(operands[2])));
        add_effect(meaning, EFFECT_SUM, target, target,
                   (uint64_t)number_in(operands[1]) << number_in(operands[2]));
    } else if (is_word_of(mnemonic, " and ands ") && *operands[2] == '#') {
        add_effect(meaning, EFFECT_MASK, target, source, number_in(operands[2]));
    } else if (strcmp(mnemonic, "lsl") == 0 && *operands[2] == '#') {
        add_indexed_sum(meaning, target, NO_REGISTER, source, number_in(operands[2]), false);
    } else if (is_word_of(mnemonic, " sxtb sxth sxtw uxtb uxth ")) {
        add_extension(meaning, target, source, size_of_letter(mnemonic[3]), *mnemonic == 's');
    } else {
        return read_vector_count(spelling, target, meaning);
    }
    return true;
}

static void read_operands(const struct spelling *spelling, struct meaning *meaning)
{
    const char *mnemonic = spelling->mnemonic;
    bool only_reads =
        is_word_of(mnemonic, " cmp cmn tst ccmp ccmn cmpp ctermeq ctermne rmif setf8 setf16 wfet wfit ");
    unsigned target = only_reads ? NO_REGISTER : number_of(spelling->operands[0]);

    meaning->written = register_bit(target);
    meaning->is_narrow = *spelling->operands[0] == 'w';
    meaning->writes_elsewhere = target == UNTRACKED;
    /* Some keep a part of what they write to, as bfi and pacia do. */
    if (starts_with(mnemonic, "bf") || spelling->count == 1 || starts_with(mnemonic, "pac") ||
        starts_with(mnemonic, "aut"))
        meaning->read = meaning->written;
    for (size_t i = 1; i < spelling->count; i++) {
        const char *operand = spelling->operands[i];

        meaning->read |= register_bit(number_of(operand));
        meaning->reads_elsewhere |= strchr("vsdq", *operand) && operand[1] >= '0' && operand[1] <= '9';
    }
    if (is_word_of(mnemonic, " pacia1716 pacib1716 autia1716 autib1716 "))
        meaning->written = meaning->read = register_bit(17);
    meaning->reads_elsewhere |= strcmp(mnemonic, "mrs") == 0;
}

static enum condition condition_of(const char *name)
{
    static const char *const names[] = {
        [IF_EQUAL] = "eq",     [IF_NOT_EQUAL] = "ne", [IF_BELOW] = "lo",
        [IF_NOT_BELOW] = "hs", [IF_ABOVE] = "hi",     [IF_NOT_ABOVE] = "ls",
    };

    for (enum condition each = IF_EQUAL; each <= IF_NOT_ABOVE; each++)
        if (strcmp(names[each], name) == 0)
            return each;
    return IF_OTHER;
}

/* Returns false for an instruction after which the next one simply follows. */
static bool read_control(const struct spelling *spelling, struct meaning *meaning)
{
    const char *mnemonic = spelling->mnemonic, *dot = strchr(mnemonic, '.');
    const char *last = spelling->operands[spelling->count ? spelling->count - 1 : 0];

    if (dot || is_word_of(mnemonic, " b bl cbz cbnz tbz tbnz ")) {
        meaning->control = dot || *mnemonic != 'b' ? CONTROL_BRANCH
                           : mnemonic[1]           ? CONTROL_CALL
                                                   : CONTROL_JUMP;
        meaning->condition = dot ? condition_of(dot + 1) : IF_OTHER;
        meaning->destination = number_in(last);
    } else if (is_word_of(mnemonic, " br braa brab braaz brabz blr blraa blrab blraaz blrabz ")) {
        meaning->control = mnemonic[1] == 'l' ? CONTROL_CALL : CONTROL_JUMP;
        meaning->through = is_general(spelling->operands[0]) ? number_of(spelling->operands[0]) : UNTRACKED;
    } else if (is_word_of(mnemonic, " ret retaa retab ")) {
        meaning->control = CONTROL_RETURN;
        meaning->through = is_general(last) ? number_of(last) : FRAME_LINK;
    } else if (is_word_of(mnemonic, " svc brk udf hlt ")) {
        meaning->control = *mnemonic == 's'   ? CONTROL_SYSTEM_CALL
                           : *mnemonic == 'b' ? CONTROL_BREAKPOINT
                                              : CONTROL_TRAP;
        meaning->is_padding = *mnemonic == 'u' && number_in(last) == 0;
    } else if (is_word_of(mnemonic, " eret eretaa eretab drps hvc smc ")) {
        meaning->control = CONTROL_UNKNOWN;
    } else {
        return false;
    }
    meaning->link = FRAME_LINK;
    return true;
}

static void read_comparison(const struct spelling *spelling, struct meaning *meaning)
{
    const char *const *operands = spelling->operands;

    if (!is_general(operands[0]))
        return;
    if (*operands[1] == '#')
        add_effect(meaning, EFFECT_COMPARE, NO_REGISTER, number_of(operands[0]),
                   number_in(operands[1]) << number_in(operands[2]));
    else if (!*operands[2] && is_general(operands[1]))
        add_effect(meaning, EFFECT_COMPARE, NO_REGISTER, number_of(operands[0]), 0)->index =
            number_of(operands[1]);
}

static void interpret(const struct spelling *spelling, struct meaning *meaning)
{
    const char *mnemonic = spelling->mnemonic, *first = spelling->operands[0];
    size_t place = 0;

    while (place < spelling->count && *spelling->operands[place] != '[')
        place++;
    meaning->is_padding = strcmp(mnemonic, "nop") == 0;
    meaning->changes_flags = strstr(mnemonic, "cm") || strstr(mnemonic, "tst") ||
                             starts_with(mnemonic, "while") ||
                             is_word_of(mnemonic, " adds subs ands bics adcs sbcs negs ngcs ptest msr ");
    if (read_control(spelling, meaning))
        return;
    if (is_word_of(mnemonic, " paciasp pacibsp paciaz pacibz "))
        add_effect(meaning, EFFECT_SIGN, FRAME_LINK, FRAME_LINK, 0);
    else if (is_word_of(mnemonic, " autiasp autibsp autiaz autibz xpaclri "))
        add_effect(meaning, EFFECT_UNSIGN, FRAME_LINK, FRAME_LINK, 0);
    else if (place < spelling->count || is_word_of(mnemonic, " ldr ldrsw "))
        read_access(spelling, place < spelling->count ? place : 1, meaning);
    else if (strcmp(mnemonic, "cmp") == 0)
        read_comparison(spelling, meaning);
    else if (!is_general(first) || !read_computation(spelling, number_of(first), meaning))
        read_operands(spelling, meaning);
    else if (*first == 'w')
        add_extension(meaning, number_of(first), number_of(first), 4, false);
}

static unsigned size_of(__attribute__((unused)) uint8_t first_byte)
{
    return 4;
}

const struct arch_meaning meaning_aarch64 = {
    .llvm_target = "AArch64",
    .llvm_triple = "aarch64-linux-gnu",
    .llvm_features = "+v9.3a,+crypto,+sha3,+sm4,+fullfp16,+fp16fml,+mte,+rand,+sve2,+sve2-aes,+sve2-sha3,"
                     "+sve2-sm4,+f32mm,+f64mm,+sme",
    .size_of = size_of,
    .interpret = interpret,
    .register_prefix = "",
    .system_call_number = "x8",
    .system_call_result = "x0",
    .thread_calls = {220, 435},
    .signal_returns = {139, 139},
    .relative_relocation = 1027,
};
