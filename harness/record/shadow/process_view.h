/* All that a shadow stack may ask about a process, besides what the events tell it. It never sees any CFI. */
#ifndef UNWINDIFF_HARNESS_RECORD_SHADOW_PROCESS_VIEW_H
#define UNWINDIFF_HARNESS_RECORD_SHADOW_PROCESS_VIEW_H

#include "arch/arch.h"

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
};

#endif
