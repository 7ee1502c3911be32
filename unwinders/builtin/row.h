/* The rules that lead from a frame to its caller, whichever source gave them. Registers go by our numbers. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_ROW_H
#define UNWINDIFF_UNWINDERS_BUILTIN_ROW_H

#include "arch/arch.h"

/* Rules for registers that the architecture does not list are dropped, but a return column is kept here. */
#define SPARE_COLUMN MAX_REGISTERS
#define COLUMN_COUNT (MAX_REGISTERS + 1)

enum rule_kind {
    RULE_UNDEFINED,
    RULE_SAME_VALUE,
    RULE_OFFSET,         /* saved at the CFA plus `offset` */
    RULE_VAL_OFFSET,     /* is the CFA plus `offset` */
    RULE_REGISTER,       /* is register `base` plus `offset` */
    RULE_AT_REGISTER,    /* saved at register `base` plus `offset`: a short form of an expression */
    RULE_EXPRESSION,     /* saved where the `length` bytes at `offset` in the section say */
    RULE_VAL_EXPRESSION, /* is what they say */
};

struct rule {
    uint8_t kind;
    uint8_t column;
    uint16_t base; /* UINT16_MAX stands for any larger number */
    uint32_t length;
    int64_t offset;
};

struct row {
    uint64_t start, end; /* the ELF virtual addresses for which it holds */
    struct rule cfa;     /* RULE_REGISTER, RULE_VAL_EXPRESSION, or RULE_UNDEFINED if nothing defined it */
    unsigned return_column;
    bool is_signal_frame;
    bool is_return_signed;
    bool follows_epilogue;  /* in DWARF: this row or an earlier one has given some of the frame back */
    int64_t deepest_offset; /* the largest CFA offset so far: how large the frame is known to have been */
    uint64_t columns;       /* bit N says that rules[N] was given; the others hold nothing */
    struct rule rules[COLUMN_COUNT];
};

static inline uint64_t column_bit(unsigned column)
{
    return UINT64_C(1) << column;
}

/* A row without rules for any register. Its range is left as it is. */
static inline void row_start(struct row *row, struct rule cfa, unsigned return_column)
{
    row->cfa = cfa;
    row->return_column = return_column;
    row->is_signal_frame = row->is_return_signed = false;
    row->deepest_offset = 0;
    row->columns = 0;
}

static inline bool row_loses_return_address(const struct row *row)
{
    return (row->columns & column_bit(row->return_column)) &&
           row->rules[row->return_column].kind == RULE_UNDEFINED;
}

static inline void row_set_rule(struct row *row, unsigned column, struct rule rule)
{
    rule.column = column;
    row->rules[column] = rule;
    row->columns |= column_bit(column);
}

#endif
