/* A file at a load address, with its symbols. Modules belong to the recording that found them. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_MODULE_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_MODULE_H

#include <glib.h>
#include <libelf.h>

#include "unwinders/unwinder.h"

/* How the kernel's name for a file of memfd_create() starts. */
#define MEMFD_PREFIX "/memfd:"

/*
 * What all loads of one file share. Its address is stable until the recording is closed, so it can key a
 * cache.
 */
struct module_file;

struct module {
    struct module_layout layout;
    struct module_file *file; /* never NULL, whatever the module's kind */
    /* In anonymous code, an address minus its offset in the memory's file, which is what perf prints. */
    uint64_t offset_bias;
};

struct symbol {
    const char *name; /* demangled, without parameters or a version; lives as long as the file */
    uint64_t start;   /* a run-time address */
    uint64_t size;
};

/*
 * Opens one ELF file as a module of its own, outside any recording. `name` is its path as the program saw
 * it. Its debug file is looked for beside `path`, under `sysroot` (which may be NULL) and on this machine.
 */
struct module *module_open(const char *name, const char *path, uint64_t bias, const char *sysroot,
                           GError **error);
/* Only for what module_open() returned. */
void module_close(struct module *module);

/*
 * The name under which a copy of layout.debug_path belongs in a capture's root/, so that it is found again.
 * NULL if the module has no debug file. The caller frees it.
 */
char *module_debug_name(const struct module *module);

/* The last part of the recorded path, such as "libc.so.6", "[vdso]" or "[anon]". */
const char *module_short_name(const struct module *module);
/* In hex; "" where there is none. */
const char *module_build_id(const struct module *module);

/* NULL unless the module is MODULE_ELF. */
Elf *module_elf(const struct module *module);
/* The separate debug file, and the ELF file inside .gnu_debugdata. NULL where there is none. */
Elf *module_debug_elf(const struct module *module);
Elf *module_mini_debug_elf(const struct module *module);
/* The file that holds the DWARF which several debug files share, or NULL. */
Elf *module_supplement_elf(const struct module *module);

/* Whether it is a program or a dynamic linker. The entry point of any other file is just code. */
bool module_can_start_process(const struct module *module);
/* Whether it has Go's runtime, even if it is stripped. */
bool module_has_go(const struct module *module);
/* Whether it is one of the files that `perf inject --jit` makes, one for each function. */
bool module_is_jitted(const struct module *module);

/*
 * The function that holds a run-time address, from any symbol table of the file or its debug files, a
 * PLT stub's relocation ("puts@plt") or a JIT map. Never the nearest symbol below a nameless function.
 */
bool module_symbol_at(const struct module *module, uint64_t address, struct symbol *symbol);
/* A function or a variable, by raw or demangled name. */
bool module_symbol_named(const struct module *module, const char *name, struct symbol *symbol);

/* NULL if no segment holds the address. */
const struct segment *module_segment_at(const struct module *module, uint64_t address);
/* Copies bytes of the file, as they are mapped at a run-time address. */
bool module_read(const struct module *module, uint64_t address, void *into, size_t size);

#endif
