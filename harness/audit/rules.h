/*
 * Holds a row against a state. A column is a register's number, where SP's stands for the CFA, and the pc's
 * for the return address.
 */
#ifndef UNWINDIFF_HARNESS_AUDIT_RULES_H
#define UNWINDIFF_HARNESS_AUDIT_RULES_H

#include "harness/audit/standing.h"
#include "harness/audit/state.h"

/* One more column: whether the return address is signed. */
#define COLUMN_SIGNING TEMPORARY
#define COLUMN_COUNT (COLUMN_SIGNING + 1)

struct row_standing {
    enum standing standing;
    uint64_t wrong;         /* columns */
    bool rests_on_moved_sp; /* the CFA is wrong because SP has moved by an amount that is not known */
};

enum location_kind {
    LOCATION_NOWHERE,
    LOCATION_REGISTER, /* base + offset */
    LOCATION_SLOT,     /* the word at base + offset, plus addend */
};

#define LOCATION_BASE_CFA UINT8_MAX

/* Where a value really is. For COLUMN_SIGNING, the offset is 1 if the return address is signed. */
struct location {
    uint16_t kind, base; /* wide enough to leave no padding, for memcmp() */
    int32_t offset, addend;
};

bool row_is_millicode(const struct binary *binary, const struct row *row);
/* The callee-saved registers, and in millicode the link register too. */
uint64_t row_kept_columns(const struct binary *binary, const struct row *row);
/* A rule that says "the same value" is not checked for the `exempt` registers. */
struct row_standing judge_row(const struct binary *binary, const struct state *state, const struct row *row,
                              uint64_t address, uint64_t exempt);
/* The registers whose values the row counts on. */
uint64_t row_inputs(const struct binary *binary, const struct row *row);
/* The registers that do not have the caller's values: for certain, or as far as is known. */
uint64_t changed_registers(const struct binary *binary, const struct state *state, bool is_certain);
/* Of several places, it gives the one that is likely to hold longest. `row` is the one that is to be mended.
 */
struct location locate(const struct binary *binary, const struct state *state, const struct row *row,
                       unsigned column);

/* The rule that a row has for a column. */
const struct rule *column_rule(const struct arch *arch, const struct row *row, unsigned column);
/* The caller frees its operations. */
struct rule rule_of_location(const struct arch *arch, struct location location, unsigned column);

#endif
