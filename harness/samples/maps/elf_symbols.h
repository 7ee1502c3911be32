/* The one reader of ELF symbol tables in the harness. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_ELF_SYMBOLS_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_ELF_SYMBOLS_H

#include "harness/samples/maps/elf_file.h"

struct elf_symbol {
    const char *name; /* lives as long as the file */
    GElf_Sym entry;
    uint64_t code_end;   /* ends its section if that has code; 0 if it has not, or is not known */
    bool is_from_symtab; /* which lists every function, as .dynsym does not */
};

typedef void elf_symbol_visitor(const struct elf_symbol *symbol, void *data);

/*
 * Visits what .symtab and .dynsym define, the latter also without section headers. Assemblers' marks, such as
 * ARM's "$x" and "$d", are left out.
 */
void elf_symbols_visit(const struct elf_file *file, elf_symbol_visitor *visit, void *data);

#endif
