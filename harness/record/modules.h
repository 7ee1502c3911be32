/* The code that the program has mapped, kept in step with the capture's root/ and its MMAP2 records. */
#ifndef UNWINDIFF_HARNESS_RECORD_MODULES_H
#define UNWINDIFF_HARNESS_RECORD_MODULES_H

#include "harness/record/engines/engine.h"
#include "harness/record/spool.h"

struct loaded_module {
    struct image *image; /* NULL for code that is in no ELF file */
    char *name;          /* the recorded path */
    char *stored_path,
        *stored_debug_path; /* the copies in root/, which outlast the files; either may be NULL */
    uint64_t start, end, bias;
    uint64_t inode;
    uint64_t serial; /* above 0, and never used again, even for the same file at the same address */
};

/* What the modules of all the program's processes have in common. */
struct module_store {
    struct engine *engine;
    struct capture_writer *writer;
    struct spool *spool;
    uint64_t changes;        /* counts the modules that came or went */
    GHashTable *of_emulator; /* the addresses of QEMU's own mappings */
    GHashTable *images;      /* by inode and path; NULL for a file that is not ELF */
    GHashTable *names;       /* recorded path to inode */
    bool has_trampoline;     /* root/ has a trampoline page */
};

/* One process's. Only those of the engine's current process may be scanned. */
struct modules {
    struct module_store *store;
    uint32_t pid;      /* in the capture */
    GPtrArray *loaded; /* of struct loaded_module */
    uint64_t changes;  /* the store's count at the last change here, so equal counts mean equal modules */
    GArray *mappings;  /* as at the last scan */
};

void module_store_init(struct module_store *store, struct engine *engine, struct capture_writer *writer,
                       struct spool *spool);
void module_store_deinit(struct module_store *store);

struct modules *modules_create(struct module_store *store, uint32_t pid);
void modules_destroy(struct modules *modules);
/* One of these two comes first. For the first process, the program must not have run yet. */
bool modules_begin(struct modules *modules, GError **error);
bool modules_inherit(struct modules *modules, const struct modules *parent, GError **error);

/* Looks at the mappings again. Needed after each system call, and after the program has run free. */
bool modules_scan(struct modules *modules, GError **error);
/*
 * Makes sure that code which the program runs, or returns to, has a mapping in the capture. The page of
 * a signal trampoline is stored with it.
 */
bool modules_note_code(struct modules *modules, uint64_t address, bool is_trampoline, GError **error);

/* NULL if no module holds the address. */
const struct loaded_module *modules_find(const struct modules *modules, uint64_t address);
/* Whether a module has code there. */
bool modules_have_code_at(const struct modules *modules, uint64_t address);
/* Where the function that holds the address starts; 0 if no symbol tells. */
uint64_t modules_function_start(const struct modules *modules, uint64_t address);
enum code_kind modules_code_kind_at(const struct modules *modules, uint64_t address);
/* The run-time address of a function or label of the first module that has it; 0 if none has. */
uint64_t modules_address_of(const struct modules *modules, const char *name);

#endif
