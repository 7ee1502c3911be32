/* A client of the GDB remote protocol, as QEMU's user-mode stub speaks it. */
#ifndef UNWINDIFF_HARNESS_RECORD_ENGINES_STUB_H
#define UNWINDIFF_HARNESS_RECORD_ENGINES_STUB_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct stub {
    int socket;
    GString *input;  /* received and not yet parsed */
    GString *output; /* an acknowledgement waits here for the next request, which saves a system call */
    bool *is_lost;   /* set when the stub speaks out of turn, or is gone */
    GString *reply;  /* the last one, unescaped */
};

enum stub_result {
    STUB_REPLIED,
    STUB_CLOSED,
    STUB_TIMED_OUT,
    STUB_FAILED, /* the error is set */
};

/* Takes the socket. */
void stub_init(struct stub *stub, int socket, bool *is_lost);
void stub_deinit(struct stub *stub);

/* Sends a request that lets the program run, and waits for the reply until the deadline. */
enum stub_result stub_exchange(struct stub *stub, const char *request, gint64 deadline, GError **error);
/* The stub goes on only once its reply is acknowledged. */
void stub_acknowledge(struct stub *stub);
/* For a request that is answered at once. An empty or error reply is not a failure. */
bool stub_ask(struct stub *stub, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Reads a whole qXfer object, such as "auxv:read:" or "features:read:target.xml". */
GString *stub_transfer(struct stub *stub, const char *object, GError **error);

/* Returns how many bytes the hex digits gave, at most `size`. */
size_t stub_decode_hex(const char *hex, void *into, size_t size);
void stub_append_hex(GString *text, const void *bytes, size_t size);

/* The protocol has signal numbers of its own. Both return 0 for a signal that the other side lacks. */
int stub_signal_to_linux(int number);
int stub_signal_from_linux(int signal);

struct stub_register {
    const char *name;
    unsigned number;
    unsigned size; /* bytes */
};

/* The struct stub_register of the stub's target description. */
GArray *stub_list_registers(struct stub *stub, GError **error);

#endif
