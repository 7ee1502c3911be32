/*
 * Follows each guest thread from one instruction to the next, and sends what a shadow stack needs of that:
 * the transfers of control, the highest SP between them, and the ends of a frame at each call.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_PLUGIN_FOLLOWER_H
#define UNWINDIFF_HARNESS_RECORD_PLUGIN_FOLLOWER_H

#include "harness/record/events/channel.h"

/* One instruction of the program. All threads share it. */
struct site {
    uint64_t pc, next;
    uint8_t kind, link;
    bool is_plain; /* nothing need be sent if the next instruction follows it */
    bool is_stop;
    uint16_t popped;
    _Atomic uint32_t stops_seen; /* how many stops were compared with it */
    _Atomic uint64_t visits;
    uint8_t code[MAX_INSTRUCTION_SIZE];
};

void follower_init(struct shared_area *shared);
/* Called in a guest thread, before it runs an instruction. `data` is its struct site. */
void follower_arrive(unsigned cpu, void *data);

#endif
