/* Named address ranges, from any source: ELF symbol tables, PLT stubs or a JIT map. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_SYMBOL_TABLE_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_SYMBOL_TABLE_H

#include "harness/samples/maps/module.h"

struct symbol_table;

struct symbol_definition {
    const char *name; /* must live as long as the table */
    uint64_t start;
    uint64_t size;
    bool is_label; /* it has no size of its own: it ends at the next symbol, or after `size` */
    bool is_data;  /* found by name alone */
    bool is_local;
    bool is_weak;
};

enum symbol_overlap {
    OVERLAP_INNERMOST_WINS,
    OVERLAP_LATEST_WINS, /* a JIT compiler uses memory again */
};

struct symbol_table *symbol_table_create(enum symbol_overlap overlap);
void symbol_table_destroy(struct symbol_table *table);

/* A copy that lives as long as the table. */
const char *symbol_table_keep(struct symbol_table *table, const char *name);
/* Must not follow a look-up. */
void symbol_table_add(struct symbol_table *table, const struct symbol_definition *definition);

bool symbol_table_at(struct symbol_table *table, uint64_t address, struct symbol *symbol);
bool symbol_table_named(struct symbol_table *table, const char *name, struct symbol *symbol);

#endif
