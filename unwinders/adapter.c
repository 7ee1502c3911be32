#include "unwinders/adapter.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "unwinders/runner.h"
#include "unwinders/shortage.h"

struct adapter {
    FILE *requests;
    FILE *replies;
    char request_buffer[1 << 17]; /* one read() takes a whole sample */
    uint8_t *body;
    size_t body_capacity;
    struct outbox outbox;
    struct runner runner;
    struct unwind_request request;
    struct stack stack;
};

static bool complain(const char *complaint)
{
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, complaint);
    return false;
}

/* Moves the protocol to descriptors that no library knows of. */
static bool take_standard_streams(struct adapter *adapter)
{
    if (isatty(STDIN_FILENO))
        return complain(ADAPTER_MARK);
    adapter->requests = fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "r");
    adapter->replies = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    if (!adapter->requests || !adapter->replies || dup2(STDERR_FILENO, STDOUT_FILENO) < 0 ||
        !freopen("/dev/null", "r", stdin))
        return complain(strerror(errno));
    setvbuf(adapter->requests, adapter->request_buffer, _IOFBF, sizeof adapter->request_buffer);
    setvbuf(adapter->replies, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    return true;
}

static void answer_hello(struct adapter *adapter, struct cursor *body)
{
    uint32_t version;
    struct unwinder_description description = {0};
    struct runner *runner = &adapter->runner;

    runner->arch = arch_by_name(protocol_get_hello(body, &version));
    runner->operations->describe(runner->arch ? runner->arch : arch_at(0), &description);
    if (!runner->arch)
        description.unsupported = "the adapter was built before unwindiff had this architecture";
    protocol_put_description(&adapter->outbox, version, &description);
}

static void answer_unwind(struct adapter *adapter, struct cursor *body)
{
    struct unwind_request *request = &adapter->request;

    protocol_get_unwind(body, request);
    if (!cursor_ok(body))
        return;
    runner_unwind(&adapter->runner, request->space, &request->snapshot, request->flags, &adapter->stack);
    protocol_put_stack(&adapter->outbox, request->serial, &adapter->stack);
}

static void obey(struct adapter *adapter, uint32_t type, struct cursor *body)
{
    struct runner *runner = &adapter->runner;

    if (type == MESSAGE_HELLO) {
        answer_hello(adapter, body);
    } else if (!runner->arch) {
        cursor_fail(body, "no hello has named a known architecture");
    } else if (type == MESSAGE_UNWIND) {
        answer_unwind(adapter, body);
    } else if (type == MESSAGE_MODULE) {
        struct module_layout module;
        uint32_t space = protocol_get_module(body, &module);

        if (cursor_ok(body))
            runner_add_module(runner, space, &module);
    } else if (type == MESSAGE_PREPARE) {
        runner_prepare(runner, protocol_get_space(body));
    } else if (type == MESSAGE_FLUSH) {
        runner_flush(runner, protocol_get_space(body));
    } else if (type == MESSAGE_FINISH) {
        runner_finish(runner, protocol_get_space(body));
    }
}

static bool read_body(struct adapter *adapter, uint32_t size)
{
    if (size > PROTOCOL_MAX_BODY)
        return complain("the input is not the adapter protocol");
    if (size > adapter->body_capacity) {
        free(adapter->body);
        adapter->body_capacity = 2 * (size_t)size;
        adapter->body = malloc(adapter->body_capacity);
        if (!adapter->body)
            return complain(strerror(ENOMEM));
    }
    return !size || fread(adapter->body, size, 1, adapter->requests) == 1 ||
           complain("a request is cut short");
}

static bool serve(struct adapter *adapter)
{
    struct outbox *outbox = &adapter->outbox;
    uint8_t header[PROTOCOL_HEADER_SIZE];

    while (fread(header, sizeof header, 1, adapter->requests) == 1) {
        uint32_t type = load_unsigned(header, 4, false), size = load_unsigned(header + 4, 4, false);

        if (!read_body(adapter, size))
            return false;

        struct cursor body = cursor_make(adapter->body, size, "stdin", "request");
        char fault[256];

        obey(adapter, type, &body);
        if (shortage_found())
            return false;
        if (!cursor_ok(&body))
            return complain(cursor_describe(&body, fault, sizeof fault));
        if (outbox->size && fwrite(outbox->bytes, outbox->size, 1, adapter->replies) != 1)
            return complain(strerror(errno));
        outbox->size = 0;
    }
    return true;
}

int adapter_main(const struct unwinder_operations *operations)
{
    static struct adapter adapter;

    adapter.runner.operations = operations;
    shortage_watch(SHORTAGE_EXIT_STATUS);

    bool served = take_standard_streams(&adapter) && serve(&adapter);

    runner_finish_all(&adapter.runner);
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
