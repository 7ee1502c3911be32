/*
 * What an instruction means to `unwindiff audit`. A library decodes it, and arch/NAME/audit/meaning.c, which
 * defines `meaning_NAME`, says what it does to the general registers, to memory and to the flow of control.
 * An architecture without that file is not audited. The built-in unwinder uses none of this.
 */
#ifndef UNWINDIFF_ARCH_MEANING_H
#define UNWINDIFF_ARCH_MEANING_H

#include "arch/arch.h"

/* An effect may name these as well as the architecture's registers. NO_REGISTER counts as zero. */
enum {
    TEMPORARY = 33,              /* carries a value from one effect to the next */
    UNTRACKED = NO_REGISTER + 1, /* a value that nothing is known of, such as a segment's base */
    OWN_ADDRESS,                 /* of the instruction; only as a base */
    OWN_PAGE,                    /* the same, rounded down to 4,096 */
};

enum effect_kind {
    EFFECT_SUM,         /* target = the sum */
    EFFECT_LOAD,        /* target = `size` bytes at the sum */
    EFFECT_STORE,       /* `size` bytes at the sum = target, which is NO_REGISTER for other data */
    EFFECT_EXTEND,      /* target = the lowest `size` bytes of base */
    EFFECT_MASK,        /* target = base & offset */
    EFFECT_SHIFT_RIGHT, /* target = base >> shift, without its sign */
    EFFECT_COMPARE,     /* base with index + offset, for the next branch */
    EFFECT_SIGN,        /* target gains an authentication code */
    EFFECT_UNSIGN,
};

/* The sum is base + (index << shift) + offset + vectors * the architecture's first extra value. */
struct effect {
    uint32_t target : 8, kind : 4, shift : 6, size : 12;
    uint32_t is_signed : 1; /* for a load or an extension */
    uint32_t subtracts : 1; /* the index */
    uint8_t base, index;
    int16_t vectors;
    int64_t offset;
};

enum control {
    CONTROL_NEXT,
    CONTROL_BRANCH, /* to the destination or to the next instruction */
    CONTROL_JUMP,
    CONTROL_CALL,
    CONTROL_RETURN, /* its effects take the address off the stack */
    CONTROL_SYSTEM_CALL,
    CONTROL_BREAKPOINT, /* a debugger may go on after it */
    CONTROL_TRAP,
    CONTROL_UNKNOWN, /* nothing is known of what it does */
};

/* Without sign. Each even member is the opposite of the next. */
enum condition {
    IF_OTHER,
    IF_NOT_OTHER,
    IF_EQUAL,
    IF_NOT_EQUAL,
    IF_BELOW,
    IF_NOT_BELOW,
    IF_ABOVE,
    IF_NOT_ABOVE,
};

#define MAX_EFFECTS 4

struct meaning {
    uint8_t size;
    uint8_t control, condition;
    uint8_t through; /* the register that holds the destination after the effects, or NO_REGISTER */
    uint8_t link;    /* where a call leaves its return address; NO_REGISTER is the stack */
    uint8_t effect_count;
    bool is_padding;    /* assemblers fill gaps with it */
    bool changes_flags; /* so the last comparison is void */
    /* Whatever the effects do not describe: these get a value that is computed from those. */
    bool reads_elsewhere, writes_elsewhere; /* in memory, or in a register that is not general */
    bool is_narrow;                         /* the result has fewer bits than a word */
    uint16_t pops;                          /* the bytes of arguments that a return removes */
    uint64_t written, read;
    /* The decoder adds these two, for all of the instruction. */
    bool stores;
    uint64_t changed;
    uint64_t destination; /* from the instruction's address, without `through` */
    struct effect effects[MAX_EFFECTS];
};

#define MAX_OPERANDS 8

/* An instruction as LLVM prints it at address 0, cut at each comma that is in no bracket. */
struct spelling {
    const char *mnemonic;
    size_t count;
    const char *operands[MAX_OPERANDS]; /* "" from `count` on */
};

struct arch_meaning {
    /* Either these two, which take the bytes that are left... */
    void (*decode)(const uint8_t *code, size_t size, struct meaning *meaning);
    void (*print)(const uint8_t *code, size_t size, uint64_t address, char *text, size_t room);
    /* ...or these, for LLVM's disassembler. No instruction is longer than four bytes. */
    const char *llvm_target, *llvm_triple, *llvm_features;
    unsigned (*size_of)(uint8_t first_byte);
    void (*interpret)(const struct spelling *spelling, struct meaning *meaning);

    const char *register_prefix; /* in a CFI directive */
    const char *other_link;      /* optional: a call to millicode leaves its return address here */
    const char *system_call_number, *system_call_result;
    unsigned thread_calls[2]; /* clone and clone3, which return twice */
    unsigned signal_returns[2];
    unsigned relative_relocation;
    bool callee_may_pop; /* as one does that returns a struct */
};

static inline struct meaning blank_meaning(void)
{
    return (struct meaning){.size = 1, .through = NO_REGISTER, .link = NO_REGISTER};
}

/* Returns the effect, for any further members. */
static inline struct effect *add_effect(struct meaning *meaning, enum effect_kind kind, unsigned target,
                                        unsigned base, int64_t offset)
{
    struct effect *effect = &meaning->effects[meaning->effect_count++];

    *effect =
        (struct effect){.kind = kind, .target = target, .base = base, .index = NO_REGISTER, .offset = offset};
    return effect;
}

static inline void add_extension(struct meaning *meaning, unsigned target, unsigned source, unsigned size,
                                 bool is_signed)
{
    struct effect *effect = add_effect(meaning, EFFECT_EXTEND, target, source, 0);

    effect->size = size;
    effect->is_signed = is_signed;
}

/* target = base + (index << shift), or minus that. */
static inline void add_indexed_sum(struct meaning *meaning, unsigned target, unsigned base, unsigned index,
                                   unsigned shift, bool subtracts)
{
    struct effect *effect = add_effect(meaning, EFFECT_SUM, target, base, 0);

    effect->index = index;
    effect->shift = shift;
    effect->subtracts = subtracts;
}

/* `words` are separated by spaces, and there is one at each end. */
static inline bool is_word_of(const char *word, const char *words)
{
    for (const char *at = words; *at; at++) {
        size_t length = 0;

        while (*at == ' ' && word[length] && at[length + 1] == word[length])
            length++;
        if (length && !word[length] && at[length + 1] == ' ')
            return true;
    }
    return false;
}

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

#endif
