/* The file that is audited: its code, cut into the regions that its tables cover. Addresses are ELF virtual
 * ones. */
#ifndef UNWINDIFF_HARNESS_AUDIT_BINARY_H
#define UNWINDIFF_HARNESS_AUDIT_BINARY_H

#include "harness/audit/decoder.h"
#include "harness/samples/maps/elf_file.h"
#include "harness/samples/maps/module.h"
#include "harness/tables/tables.h"

enum audited_table {
    AUDITED_DWARF,
    AUDITED_SFRAME,
    AUDITED_COUNT
};

/* What is known of one byte of code. */
enum mark {
    MARK_INSTRUCTION = 1, /* one starts here */
    MARK_PADDING = 2,
    MARK_CALLED = 4,   /* some instruction calls it */
    MARK_EXPORTED = 8, /* a global symbol calls it a function */
    MARK_ENTRY = 16,   /* it lies within a region, is called, and has been queued for the audit */
    MARK_REACHED = 32,
    MARK_MILLICODE = 64, /* some instruction calls it through the other link register */
};

/* A section of code. */
struct code {
    uint64_t start, size;
    const uint8_t *bytes;
    uint8_t *marks;
    uint8_t *standings[AUDITED_COUNT]; /* an enum standing for each byte; NULL if the file lacks the table */
    bool is_plt;
};

/* The code of one FDE, or of an SFrame function that has none. */
struct region {
    uint64_t start, end;
    struct code *code;
    const struct table_entry *entry; /* NULL without an FDE */
    bool has_overlap;                /* it is the code of several FDEs, which overlap */
    /* What the survey has found. */
    bool returns, leaves; /* it has a return instruction; it jumps or runs out of itself */
    uint16_t pops;
    uint64_t written; /* the registers that it may change; all of them if it calls */
    /* What the audit has found, which is why some of it may not have been reached. */
    bool has_unknown_jump, has_unknown_instruction;
};

struct span {
    uint64_t start, end;
};

struct binary {
    struct elf_file *file;
    struct module *module;
    const struct arch *arch;
    const struct arch_meaning *machine;
    struct decoder *decoder;
    struct tables *tables;
    GArray *entries[AUDITED_COUNT]; /* of struct table_entry, in order */
    GArray *codes, *regions;        /* in order, and apart */
    GHashTable *rows; /* DWARF's, by their history. They may be dropped whenever there is no piece */
    bool has_unread_entries;
    bool is_program;    /* so a process starts at its entry point */
    uint64_t low, high; /* all segments lie between these */
    uint64_t code_end;  /* of the last section of code */
    bool has_go;
    uint64_t preserved; /* the registers that the function under audit keeps for its caller */
    unsigned link, other_link, system_call_number, system_call_result; /* registers, or NO_REGISTER */
    GHashTable *dead_ends; /* callees, or their slots in the GOT, that some call does not expect back */
    GArray *pointers;      /* read when first needed; see binary_read() */
};

/* `name` and `sysroot` are as for module_open(). Fails for a file that cannot be audited, and says why. */
struct binary *binary_open(const char *name, const char *path, const char *sysroot, GError **error);
void binary_close(struct binary *binary);

/* These return NULL where there is none. */
struct code *binary_code_at(const struct binary *binary, uint64_t address);
struct region *binary_region_at(const struct binary *binary, uint64_t address);
/* 0 outside the code. */
unsigned binary_marks_at(const struct binary *binary, uint64_t address);
/* The start of the instruction that holds a byte, or 0 where none does. */
uint64_t binary_instruction_at(const struct binary *binary, uint64_t address);
/* A number in the file, as it is once the file has been loaded at its own addresses. */
bool binary_read(struct binary *binary, uint64_t address, unsigned size, bool is_signed, uint64_t *value);

static inline enum table_kind audited_kind(enum audited_table table)
{
    return table == AUDITED_DWARF ? TABLES_DWARF : TABLES_SFRAME;
}

static inline uint8_t *code_mark(const struct code *code, uint64_t address)
{
    return &code->marks[address - code->start];
}

/* The instruction may not reach past `end`. */
static inline void binary_decode(const struct binary *binary, const struct code *code, uint64_t address,
                                 uint64_t end, struct meaning *meaning)
{
    decoder_read(binary->decoder, code->bytes + (address - code->start), end - address, address, meaning);
}

#endif
