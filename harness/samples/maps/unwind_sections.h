/* The sections that adapters are told of: the unwind tables, and those that their pointers may count from. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_UNWIND_SECTIONS_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_UNWIND_SECTIONS_H

#include "harness/samples/maps/elf_file.h"

/* PT_GNU_SFRAME, which is newer than the oldest elf.h that we build with. */
#define SFRAME_SEGMENT_TYPE 0x6474e554

/* Addresses are ELF virtual addresses. */
struct unwind_sections {
    size_t count;
    struct module_section list[MAX_SECTIONS];
};

/* Works without section headers too. `debug` may be NULL. */
void unwind_sections_find(struct unwind_sections *sections, const struct elf_file *file,
                          const struct elf_file *debug);
/* Its size is 0 unless there is such a section, and it is loaded. */
struct section_place unwind_sections_place(const struct unwind_sections *sections, const char *name);

#endif
