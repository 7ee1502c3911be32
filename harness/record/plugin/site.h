/* One instruction of the program. All threads share it. */
#ifndef UNWINDIFF_HARNESS_RECORD_PLUGIN_SITE_H
#define UNWINDIFF_HARNESS_RECORD_PLUGIN_SITE_H

#include <stdatomic.h>

#include "arch/execution.h"

struct site {
    uint64_t pc, next;
    uint8_t kind, link;
    bool is_plain; /* nothing need be sent if the next instruction follows it */
    bool is_stop, may_be_skipped;
    _Atomic bool is_decoded; /* only a running thread knows the mode, so that is done at the first visit */
    uint8_t call_number;
    uint16_t popped;
    _Atomic uint32_t stops_seen; /* how many stops were compared with it */
    _Atomic uint64_t visits;
    size_t size_in_qemu;
    uint8_t code[MAX_INSTRUCTION_SIZE];
};

/* Threads may do this at the same time, since they all write the same values. */
void site_decode(struct site *site, const struct arch *arch, unsigned mode);

static inline bool site_transfers_control(const struct site *site)
{
    return site->kind == INSTRUCTION_CALL || site->kind == INSTRUCTION_RETURN ||
           site->kind == INSTRUCTION_INDIRECT_JUMP || site->kind == INSTRUCTION_BRANCH;
}

#endif
