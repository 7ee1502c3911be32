/* A region while it is a part of the function under audit: its rows and its landing pads. */
#ifndef UNWINDIFF_HARNESS_AUDIT_PIECE_H
#define UNWINDIFF_HARNESS_AUDIT_PIECE_H

#include "harness/audit/binary.h"
#include "harness/audit/standing.h"

struct piece {
    const struct region *region;
    enum standing obstacle; /* why it has no rows; STANDING_PROVED if it has */
    GArray *rows[AUDITED_COUNT];
    GArray *notes, *call_sites;
    struct step **steps; /* by offset; flow.c fills it */
};

struct piece *piece_create(struct binary *binary, const struct region *region);
void piece_destroy(struct piece *piece);

/* NULL where the table has none. */
const struct row *piece_row_at(const struct piece *piece, enum audited_table table, uint64_t address);
bool piece_row_starts_at(const struct piece *piece, enum audited_table table, uint64_t address);
/* Where an exception at this instruction lands, or 0. */
uint64_t piece_landing_pad(const struct piece *piece, uint64_t address);
/* The bytes of arguments that are removed on the way there. */
uint64_t piece_arguments_size(const struct piece *piece, uint64_t address);

/* The first instruction that is not padding, or else the start. */
uint64_t region_first_instruction(const struct region *region);
/* Whether a region starts with rows as a function does. */
bool region_has_entry_row(struct binary *binary, const struct region *region);
/* Whether a row is that of a function's first instruction, but for `pushed` more bytes on the stack. */
bool row_is_entry(const struct binary *binary, const struct row *row, int64_t *pushed);

#endif
