/*
 * The adapter protocol's messages, for both ends. docs/adapters.md gives their bytes.
 *
 * A put function appends one whole message. A get function reads a message's body, and leaves any fault
 * in the cursor. What it returns borrows the cursor's bytes. Bytes after the known fields are ignored,
 * which is how a message can grow without a new version.
 */
#ifndef UNWINDIFF_UNWINDERS_PROTOCOL_H
#define UNWINDIFF_UNWINDERS_PROTOCOL_H

#include "unwinders/cursor.h"
#include "unwinders/unwinder.h"

#define PROTOCOL_VERSION 2
#define PROTOCOL_HEADER_SIZE 8
#define PROTOCOL_MAX_BODY (256u << 20)
/* The harness numbers the live address spaces from 0 to one less than this. */
#define PROTOCOL_MAX_SPACES 64

/* Only MESSAGE_HELLO and MESSAGE_UNWIND are answered, each by a message of its own type. */
enum message_type {
    MESSAGE_HELLO = 1,
    MESSAGE_PREPARE,
    MESSAGE_MODULE,
    MESSAGE_FLUSH,
    MESSAGE_UNWIND,
    MESSAGE_FINISH,
};

/* Messages that wait to be sent. All zeroes is empty; the owner frees `bytes`. Aborts without memory. */
struct outbox {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

struct unwind_request {
    uint32_t space;
    uint32_t serial; /* the reply repeats it, so that a stale reply is never taken for this one */
    uint32_t flags;
    struct snapshot snapshot;
};

void protocol_put_hello(struct outbox *outbox, const struct arch *arch);
/* Returns the architecture's name, and the highest version that both ends speak. */
const char *protocol_get_hello(struct cursor *body, uint32_t *version);

void protocol_put_description(struct outbox *outbox, uint32_t version,
                              const struct unwinder_description *description);
/* An adapter whose version is too old for the architecture is described as not supporting it. */
void protocol_get_description(struct cursor *body, const struct arch *arch,
                              struct unwinder_description *description, bool *takes_requests_ahead);

/* MESSAGE_PREPARE, MESSAGE_FLUSH or MESSAGE_FINISH. */
void protocol_put_space(struct outbox *outbox, enum message_type type, uint32_t space);
uint32_t protocol_get_space(struct cursor *body);

void protocol_put_module(struct outbox *outbox, uint32_t space, const struct module_layout *module);
/* Returns the space. */
uint32_t protocol_get_module(struct cursor *body, struct module_layout *module);

void protocol_put_unwind(struct outbox *outbox, uint32_t space, uint32_t serial, uint32_t flags,
                         const struct snapshot *snapshot);
void protocol_get_unwind(struct cursor *body, struct unwind_request *request);

void protocol_put_stack(struct outbox *outbox, uint32_t serial, const struct stack *stack);
void protocol_get_stack(struct cursor *body, uint32_t serial, struct stack *stack);

#endif
