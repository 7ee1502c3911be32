/* The CIEs and FDEs of .eh_frame (LSB 5, section 10.6) and .debug_frame (DWARF 5, section 6.4.1). */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_CFI_ENTRY_H
#define UNWINDIFF_UNWINDERS_BUILTIN_CFI_ENTRY_H

#include "unwinders/builtin/elf_image.h"

/* All addresses here are ELF virtual addresses. */
struct cfi_section {
    struct cursor bytes; /* at the section's start: copy it to read */
    uint64_t address;
    bool is_debug_frame;
    unsigned word_size;
    const struct elf_image *image; /* for the rarer pointer encodings; may be NULL */
    bool is_search_table;          /* .eh_frame_hdr, whose start is the base of DW_EH_PE_datarel */
};

struct cie {
    uint64_t offset;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    unsigned address_size;
    unsigned segment_size;
    uint8_t pointer_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
    size_t instructions, instructions_end; /* offsets in the section */
};

/* Zero it before the first use. It keeps its CIE from one read to the next, to spare parsing it again. */
struct fde {
    const struct cfi_section *section;
    struct cie cie;
    uint64_t start, size;
    size_t instructions, instructions_end;
};

enum cfi_entry_kind {
    CFI_ENTRY_CIE,
    CFI_ENTRY_FDE,
    CFI_ENTRY_PADDING,
    CFI_ENTRY_END, /* the terminator, the end of the section, or a failed cursor */
};

/* Steps over the entry at the cursor. */
enum cfi_entry_kind cfi_skip_entry(const struct cfi_section *section, struct cursor *cursor);
/* Returns false, with the failed cursor in `fault`, unless a well-formed FDE lies at the offset. */
bool cfi_read_fde(const struct cfi_section *section, uint64_t offset, struct fde *fde, struct cursor *fault);
/* `function` is the base of DW_EH_PE_funcrel. */
uint64_t cfi_read_pointer(const struct cfi_section *section, struct cursor *cursor, uint8_t encoding,
                          unsigned address_size, uint64_t function);

static inline bool fde_covers(const struct fde *fde, uint64_t address)
{
    return address >= fde->start && address - fde->start < fde->size;
}

/* A cursor over a part of the section that is known to lie inside it. */
static inline struct cursor cfi_section_part(const struct cfi_section *section, size_t start, size_t end)
{
    struct cursor cursor = section->bytes;

    cursor.next = cursor.start + start;
    cursor.end = cursor.start + end;
    return cursor;
}

#endif
