/* All that a shadow stack may ask about a process, besides what the events tell it. It never sees any CFI. */
#ifndef UNWINDIFF_HARNESS_RECORD_SHADOW_PROCESS_VIEW_H
#define UNWINDIFF_HARNESS_RECORD_SHADOW_PROCESS_VIEW_H

#include "arch/arch.h"

enum code_kind {
    CODE_ORDINARY,
    CODE_GO,      /* Go's functions preserve no register for their callers */
    CODE_GO_EXIT, /* runtime.goexit, which every goroutine is made to return to */
};

struct process_view {
    const struct arch *arch;
    /* Memory as it is now. Returns how many bytes could be read. */
    size_t (*read)(void *data, uint64_t address, void *into, size_t size);
    /* Where the function that holds the address starts; 0 if no symbol tells. */
    uint64_t (*function_start)(void *data, uint64_t address);
    bool (*has_code_at)(void *data, uint64_t address);
    /* Any number that is the same within a module and differs between modules; 0 outside all. */
    uint64_t (*module_at)(void *data, uint64_t address);
    void *data;
    enum code_kind (*code_kind_at)(void *data, uint64_t address); /* may be NULL */
};

#endif
