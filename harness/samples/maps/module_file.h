/* What all loads of one file share. For this folder alone: others use module.h. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_MODULE_FILE_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_MODULE_FILE_H

#include "harness/samples/maps/search.h"
#include "harness/samples/maps/symbol_table.h"
#include "harness/samples/maps/unwind_sections.h"

struct module_file {
    char *name;              /* the recorded path */
    char *recorded_build_id; /* may be "" */
    enum module_kind kind;   /* MODULE_MISSING until it is looked for */
    bool was_looked_for;
    bool was_needed, was_reported;
    char *problem;              /* why it cannot be used, or NULL */
    bool is_matched_by_version; /* a vDSO, for want of a build ID */

    char *path; /* of the ELF file, the raw bytes or the JIT map; or NULL */
    GBytes *raw;
    struct elf_file *elf, *debug, *supplement;
    struct unwind_sections sections;

    /* Read when first needed. */
    struct elf_file *mini_debug;
    bool mini_debug_was_read;
    struct symbol_table *symbols;
};

struct module_file *module_file_create(const char *name, const char *build_id);
void module_file_destroy(struct module_file *file);

/* Takes over the ELF file, and finds its debug file. */
void module_file_set_elf(struct module_file *file, struct elf_file *elf, const struct search *search);
/* Settles the kind of a file that has a path. */
void module_file_look_for(struct module_file *file, const struct search *search);

struct elf_file *module_file_mini_debug(struct module_file *file);
struct symbol_table *module_file_symbols(struct module_file *file);

/* Fills in a layout but for its start and end, and for the segments of what is not ELF. */
void module_init(struct module *module, struct module_file *file, enum module_kind kind, uint64_t bias);
/* From the first segment to the last. */
void module_span_segments(struct module *module);

#endif
