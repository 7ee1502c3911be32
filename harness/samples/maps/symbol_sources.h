/* Fills a symbol table from each kind of file that has symbols. What cannot be read is left out. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_SYMBOL_SOURCES_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_SYMBOL_SOURCES_H

#include "harness/samples/maps/elf_file.h"
#include "harness/samples/maps/symbol_table.h"

/* .symtab and .dynsym, the latter also without section headers. The file must outlive the table. */
void add_elf_symbols(struct symbol_table *table, const struct elf_file *file);
/* "NAME@plt" for each stub in .plt and .plt.sec. */
void add_plt_symbols(struct symbol_table *table, const struct elf_file *file);
/* Lines of "START SIZE NAME", as in perf-PID.map. */
void add_jit_symbols(struct symbol_table *table, const char *path);

#endif
