/*
 * Follows each guest thread from one instruction to the next, and sends what a shadow stack needs of that:
 * the transfers of control, the highest SP between them, and the ends of a frame at each call.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_PLUGIN_FOLLOWER_H
#define UNWINDIFF_HARNESS_RECORD_PLUGIN_FOLLOWER_H

#include "harness/record/events/channel.h"
#include "harness/record/plugin/site.h"

void follower_init(struct shared_area *shared);
/* Called in a guest thread, before it runs an instruction. `data` is its struct site. */
void follower_arrive(unsigned cpu, void *data);

#endif
