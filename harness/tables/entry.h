/* An entry of a table covers one function, or a part of one: an FDE, in DWARF's words. */
#ifndef UNWINDIFF_HARNESS_TABLES_ENTRY_H
#define UNWINDIFF_HARNESS_TABLES_ENTRY_H

#include <glib.h>

#include "arch/arch.h"
#include "unwinders/cursor.h"

/* Addresses are ELF virtual addresses. The bytes live as long as the tables. */
struct table_entry {
    uint64_t start, size;
    /* The rest is DWARF's. */
    uint64_t call_sites; /* the language-specific data, or 0 */
    const uint8_t *initial_program, *program;
    uint32_t initial_size, program_size;
    uint64_t program_address;
    uint32_t code_alignment;
    uint8_t pointer_encoding;
    bool is_from_debug_frame;
};

/* What a DWARF program says from an address on, and libdw does not tell. */
struct entry_note {
    uint64_t address;
    uint64_t history; /* a hash of the operations that the row is made by, so rows that share it are equal */
    uint64_t undefined;      /* the registers that it calls so */
    uint64_t arguments_size; /* that a landing pad finds removed from the stack */
    bool is_return_signed;
};

/* Replaces `notes` with one for each row. Returns false for a damaged program, which libdw should not be
 * given. */
bool entry_read_notes(const struct table_entry *entry, const struct arch *arch, GArray *notes);

/* What a reader of an entry's program has met once it has the row at some address. */
struct entry_usage {
    struct entry_note note;
    bool has_opcode[UINT8_MAX + 1];         /* without an operand in the low bits */
    bool has_foreign_column[UINT8_MAX + 1]; /* by opcode: it names a column that is none of our registers */
    size_t most_remembered;
};

void entry_read_usage(const struct table_entry *entry, const struct arch *arch, uint64_t address,
                      struct entry_usage *usage);

/*
 * Reads a DW_EH_PE_* pointer, without following an indirect one. `origin` is the address of the cursor's
 * offset 0. The cursor fails for a pointer that counts from anything but itself.
 */
uint64_t read_encoded_pointer(struct cursor *cursor, const struct arch *arch, uint64_t origin,
                              unsigned encoding);
/* Steps over the operands of a DW_CFA_* opcode, taking an address to have four bytes. */
void skip_cfa_operands(struct cursor *cursor, uint8_t opcode);

#endif
