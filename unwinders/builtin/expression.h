/* The DWARF expressions that CFI may hold (DWARF 5, sections 2.5.1 and 6.4.2). */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_EXPRESSION_H
#define UNWINDIFF_UNWINDERS_BUILTIN_EXPRESSION_H

#include "unwinders/cursor.h"

#define MAX_EXPRESSION_OPERATIONS 10000

struct expression_context {
    unsigned word_size;
    uint64_t bias;       /* added to DW_OP_addr */
    const uint64_t *cfa; /* starts the stack; NULL in the CFA's own expression */
    size_t *budget;      /* operations left for the whole sample */
    /* These return false for a value that is not known. */
    bool (*read_register)(void *owner, uint64_t number, uint64_t *value);
    bool (*read_memory)(void *owner, uint64_t address, unsigned size, uint64_t *value);
    void *owner;
};

/* Returns false if a value was not known, or if the expression is malformed, which also fails `code`. */
bool expression_evaluate(struct cursor *code, const struct expression_context *context, uint64_t *result);

#endif
