/* A row says how to get from a frame at one address to its caller. It has one form for every table format. */
#ifndef UNWINDIFF_HARNESS_TABLES_ROW_H
#define UNWINDIFF_HARNESS_TABLES_ROW_H

#include "unwinders/unwinder.h"

enum rule_kind {
    RULE_UNDEFINED,
    RULE_SAME,
    /*
     * The table's reader cannot tell whether the table calls the register undefined, or says nothing of it.
     */
    RULE_SAME_OR_UNDEFINED,
    RULE_UNTRACKED,  /* the format has no way to describe it */
    RULE_DEFAULT_SP, /* the CFA plus `offset`, as the architecture's default row has it */
    RULE_REGISTER,   /* register `base` holds the value */
    RULE_VALUE,      /* the rule computes the value */
    RULE_ADDRESS,    /* the rule computes where the value is saved */
    RULE_MALFORMED,
};

/* As a rule's base. */
#define BASE_CFA UINT64_MAX

/* A step of an expression. Its code and its register numbers are DWARF's, since no other format has any. */
struct operation {
    uint8_t code;
    uint64_t first, second; /* operands */
    int64_t place;          /* its offset in the expression, which branches count in */
};

/* A rule computes `base` plus `offset`, unless it has operations. Registers go by our own numbers. */
struct rule {
    enum rule_kind kind;
    uint64_t base;
    int64_t offset;
    size_t operation_count;
    struct operation *operations;
};

struct row {
    uint64_t start, end; /* the ELF virtual addresses for which it holds */
    enum table_kind kind;
    bool is_signal_frame;
    bool is_from_debug_frame;
    bool is_return_signed;    /* in DWARF, only entry.h tells */
    uint64_t return_register; /* holds the return address unless `return_address` says otherwise */
    struct rule cfa, return_address;
    struct rule registers[MAX_REGISTERS]; /* the pc's is not used */
};

/* A new row as at a function's first instruction, but for the CFA. Callee-saved registers get this rule. */
struct row *row_create(const struct arch *arch, enum table_kind kind, enum rule_kind callee_saved);
/* Takes NULL too. */
void row_destroy(struct row *row);

bool rules_are_equal(const struct rule *one, const struct rule *other);
/* Compares the rules alone. Either may be NULL, for no row. */
bool rows_are_equal(const struct row *one, const struct row *other);
/* The first register that the CFA reads. NULL if there is none, or no row. */
const struct arch_register *row_cfa_base(const struct row *row, const struct arch *arch);
/* Whether it is a row of millicode, which returns by another register, with a rule for the link register. */
bool row_saves_callers_link(const struct row *row, const struct arch *arch);
const char *table_kind_name(enum table_kind kind);
/* Such as "CFA=rsp+16 rbx=[CFA-16] ra=[CFA-8]". The caller frees it. */
char *row_describe(const struct row *row, const struct arch *arch);
/* Such as "rsp+16" or "[CFA-8]". */
char *rule_describe(const struct rule *rule, const struct arch *arch);

/* The word at `base` plus `offset`, and then plus `addend`. */
struct rule rule_of_loaded_sum(const struct arch *arch, enum rule_kind kind, unsigned base, int64_t offset,
                               int64_t addend);
/* Whether an operation reads a register. If so, this gives its number of ours, and what is added to it. */
bool operation_reads_register(const struct operation *operation, const struct arch *arch, uint64_t *number,
                              uint64_t *addend);

static inline bool rule_keeps_value(const struct rule *rule)
{
    return rule->kind == RULE_SAME || rule->kind == RULE_SAME_OR_UNDEFINED;
}

#endif
