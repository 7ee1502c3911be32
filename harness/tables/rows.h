/* CFI rows for the judge, from the system's libdw, with each register's default rule taken from arch/. */
#ifndef UNWINDIFF_HARNESS_TABLES_ROWS_H
#define UNWINDIFF_HARNESS_TABLES_ROWS_H

#include <elfutils/libdw.h>

#include "harness/samples/maps/module.h"

enum rule_kind {
    RULE_UNDEFINED,
    RULE_SAME,
    /* libdw says "undefined" of a callee-saved register. That is its wrong default, or the CFI's own word. */
    RULE_SAME_OR_UNDEFINED,
    RULE_CFA,      /* the stack pointer's default */
    RULE_REGISTER, /* `source` holds the value */
    RULE_VALUE,    /* the operations compute the value */
    RULE_ADDRESS,  /* the operations compute where it is saved */
    RULE_MALFORMED,
};

struct rule {
    enum rule_kind kind;
    uint64_t source;
    size_t count;
    Dwarf_Op *operations;
};

struct row {
    bool is_signal_frame;
    uint64_t return_address_column;
    struct rule cfa, return_address;
    struct rule registers[MAX_REGISTERS]; /* the pc's is not used */
};

/* Caches rows by file and address, so it must not outlive the recording. */
struct rows;

struct rows *rows_create(void);
void rows_destroy(struct rows *rows);
/* NULL where no CFI covers the run-time address. */
const struct row *rows_find(struct rows *rows, const struct arch *arch, const struct module *module,
                            uint64_t address);

/* Either may be NULL, for no row. */
bool rows_are_equal(const struct row *one, const struct row *other);

/* The first register that the CFA reads. NULL if there is none, or no row. */
const struct arch_register *row_cfa_base(const struct row *row, const struct arch *arch);

/* Such as "CFA=rsp+16 rbx=[CFA-16] ra=[CFA-8]". The caller frees it. */
char *row_describe(const struct row *row, const struct arch *arch);

#endif
