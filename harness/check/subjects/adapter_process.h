/* One running adapter, and the exchange of messages with it under a deadline. */
#ifndef UNWINDIFF_HARNESS_CHECK_SUBJECTS_ADAPTER_PROCESS_H
#define UNWINDIFF_HARNESS_CHECK_SUBJECTS_ADAPTER_PROCESS_H

#include "harness/system/child.h"
#include "unwinders/protocol.h"

/* All zeroes is an adapter that is not running. */
struct adapter_process {
    struct child child;
    bool emulated;
    uint64_t descriptor_limit;
    struct outbox outbox;
    size_t sent;          /* bytes of the outbox */
    unsigned replies_due; /* whoever puts a request that is answered counts it here */
    GByteArray *replies;
    size_t taken; /* bytes of them */
    bool is_out_of_descriptors;
};

enum exchange {
    EXCHANGE_REPLIED,
    EXCHANGE_ENDED, /* the adapter closed a pipe, as it does by dying */
    EXCHANGE_GARBLED,
    EXCHANGE_TIMED_OUT,
    EXCHANGE_FAILED, /* no fault of the adapter's; the error is set */
};

/* An ELF file of another architecture runs under its QEMU. */
bool adapter_process_start(struct adapter_process *process, const char *path, GError **error);
/* Sends as much of the outbox as the pipe takes at once. */
void adapter_process_offer(struct adapter_process *process);
/*
 * Goes on sending while it waits for the next reply, of the given type. `body` lasts until the next exchange.
 * After any other result than EXCHANGE_REPLIED, the adapter must be stopped.
 */
enum exchange adapter_process_exchange(struct adapter_process *process, enum message_type type,
                                       unsigned timeout_ms, struct cursor *body, GError **error);
/* As child_finish(). */
int adapter_process_stop(struct adapter_process *process, int grace_ms);

#endif
