#include "harness/record/plugin/sender.h"

#include <errno.h>
#include <sched.h>

/* A pause for a sample is over sooner than a sleep could be begun and ended. */
#define SPINS_BEFORE_SLEEP 200
#define SLEEP_MILLISECONDS 100
/* Records that do not pause are shown to the harness in batches of this size. */
#define BATCH_BYTES 8192

bool sender_open(struct sender *sender, struct shared_area *area, const struct channel *parent)
{
    for (uint32_t i = 0; i < MAX_CHANNELS; i++) {
        struct channel *channel = &area->channels[i];
        uint32_t expected = CHANNEL_FREE;

        if (!atomic_compare_exchange_strong(&channel->state, &expected, CHANNEL_CLAIMED))
            continue;
        channel->process = getpid();
        channel->thread = gettid();
        channel->parent_process = parent ? parent->process : 0;
        channel->parent_thread = parent ? parent->thread : 0;
        channel->sampling = area->sampling;
        channel->is_in_exec = channel->written = channel->drafted = channel->read = 0;
        channel->instructions = 0;
        channel->leeway = (struct leeway){0};
        channel->state = CHANNEL_OPEN;
        for (uint32_t count = area->channel_count; count <= i;)
            atomic_compare_exchange_weak(&area->channel_count, &count, i + 1);
        *sender = (struct sender){.area = area, .channel = channel};
        return true;
    }
    area->unfollowed_threads++;
    return false;
}

static void publish(struct sender *sender)
{
    sender->channel->written = sender->written;
    if (sender->area->reader_sleeps && atomic_exchange(&sender->area->reader_sleeps, 0))
        futex_wake(&sender->area->reader_sleeps);
}

static void wait_until_unread_is(struct sender *sender, uint32_t most)
{
    struct channel *channel = sender->channel;
    int saved = errno;

    publish(sender);
    for (unsigned spins = 0; sender->written - (sender->known_read = channel->read) > most; spins++) {
        if (spins < SPINS_BEFORE_SLEEP) {
            sched_yield();
            continue;
        }
        channel->writer_sleeps = 1;
        futex_wait(&channel->read, sender->known_read, SLEEP_MILLISECONDS);
    }
    errno = saved;
}

struct record *sender_begin(struct sender *sender)
{
    if (sender->written - sender->known_read > CHANNEL_BYTES - MAX_RECORD_BYTES)
        wait_until_unread_is(sender, CHANNEL_BYTES / 2);
    return (struct record *)(sender->channel->bytes + sender->written % CHANNEL_BYTES);
}

void sender_send(struct sender *sender, const struct record *record)
{
    uint32_t before = sender->written;

    sender->written += record->size;
    atomic_store_explicit(&sender->channel->drafted, sender->written, memory_order_release);
    if (record->flags & RECORD_PAUSES)
        wait_until_unread_is(sender, 0);
    else if (before / BATCH_BYTES != sender->written / BATCH_BYTES)
        publish(sender);
}
