/* The plugin's end of one thread's channel. */
#ifndef UNWINDIFF_HARNESS_RECORD_PLUGIN_SENDER_H
#define UNWINDIFF_HARNESS_RECORD_PLUGIN_SENDER_H

#include "harness/record/events/channel.h"

struct sender {
    struct shared_area *area;
    struct channel *channel;
    uint32_t written, known_read;
};

/* `parent` is that of the thread that has forked, or NULL. Returns false if no channel is free. */
bool sender_open(struct sender *sender, struct shared_area *area, const struct channel *parent);
/* Room for one record of any size. This waits while the channel is full. */
struct record *sender_begin(struct sender *sender);
/* If the record pauses, this returns once the harness has finished with it. */
void sender_send(struct sender *sender, const struct record *record);

#endif
