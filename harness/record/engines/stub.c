#include "harness/record/engines/stub.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define ANSWER_SECONDS 60
#define TRANSFER_CHUNK 2000
#define MAX_INCLUDE_DEPTH 4

void stub_init(struct stub *stub, int socket, bool *is_lost)
{
    /* A blocking read with a time limit costs one system call, where poll() and a read would cost two. */
    struct timeval slice = {.tv_usec = 200000};

    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &slice, sizeof slice);
    *stub = (struct stub){socket, g_string_new(NULL), g_string_new(NULL), is_lost, g_string_new(NULL)};
}

void stub_deinit(struct stub *stub)
{
    if (!stub->input)
        return;
    close(stub->socket);
    g_string_free(stub->input, TRUE);
    g_string_free(stub->output, TRUE);
    g_string_free(stub->reply, TRUE);
}

/* A failure shows as a closed connection at the next read. */
void stub_acknowledge(struct stub *stub)
{
    if (stub->output->len > 0)
        TEMP_FAILURE_RETRY(send(stub->socket, stub->output->str, stub->output->len, MSG_NOSIGNAL));
    g_string_truncate(stub->output, 0);
}

static void send_packet(struct stub *stub, const char *request)
{
    uint8_t sum = 0;

    for (const char *at = request; *at; at++)
        sum += *at;
    g_string_append_c(stub->output, '$');
    g_string_append(stub->output, request);
    g_string_append_c(stub->output, '#');
    stub_append_hex(stub->output, &sum, 1);
    stub_acknowledge(stub);
}

static bool take_packet(struct stub *stub)
{
    const char *end = stub->input->str + stub->input->len;
    const char *start = memchr(stub->input->str, '$', stub->input->len);
    const char *mark = start ? memchr(start, '#', end - start) : NULL;

    if (!mark || end - mark < 3)
        return false;
    g_string_set_size(stub->reply, mark - start);

    size_t length = 0;

    for (const char *at = start + 1; at < mark; at++)
        stub->reply->str[length++] = *at == '}' ? *++at ^ 0x20 : *at;
    g_string_truncate(stub->reply, length);
    g_string_erase(stub->input, 0, mark + 3 - stub->input->str);
    g_string_append_c(stub->output, '+');
    return true;
}

enum stub_result stub_exchange(struct stub *stub, const char *request, gint64 deadline, GError **error)
{
    send_packet(stub, request);
    while (!take_packet(stub)) {
        char bytes[4096];
        ssize_t count = recv(stub->socket, bytes, sizeof bytes, 0);

        if (count > 0) {
            g_string_append_len(stub->input, bytes, count);
            continue;
        }
        if (count == 0 || (errno != EAGAIN && errno != EINTR))
            return STUB_CLOSED;
        if (!interrupt_check(error))
            return STUB_FAILED;
        if (g_get_monotonic_time() > deadline)
            return STUB_TIMED_OUT;
    }
    return STUB_REPLIED;
}

bool stub_ask(struct stub *stub, GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *request = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    switch (
        stub_exchange(stub, request, g_get_monotonic_time() + ANSWER_SECONDS * G_TIME_SPAN_SECOND, error)) {
    case STUB_REPLIED:
        break;
    case STUB_CLOSED:
        *stub->is_lost = true;
        return fail(error, "QEMU ended while the recorded thread was stopped");
    case STUB_TIMED_OUT:
        return fail(error, "QEMU's stub did not answer within %d s", ANSWER_SECONDS);
    case STUB_FAILED:
        return false;
    }
    /* None of our requests has such a reply: it is an event that nobody asked for. */
    *stub->is_lost = stub->reply->len > 0 && strchr("TWX", stub->reply->str[0]);
    if (*stub->is_lost && stub->reply->str[0] != 'T')
        return fail(error, "another thread ended the program");
    if (*stub->is_lost)
        return fail(error, "two threads stopped at once, and QEMU's stub can serve only one; "
                           "choose a --from that one thread runs, or use --engine ptrace");
    return true;
}

GString *stub_transfer(struct stub *stub, const char *object, GError **error)
{
    g_autoptr(GString) whole = g_string_new(NULL);

    while (stub_ask(stub, error, "qXfer:%s:%zx,%x", object, whole->len, TRANSFER_CHUNK)) {
        char kind = stub->reply->str[0];

        if (kind != 'l' && kind != 'm') {
            set_error(error, "QEMU's stub does not serve %s; version 7.2 or later is needed", object);
            break;
        }
        g_string_append_len(whole, stub->reply->str + 1, stub->reply->len - 1);
        if (kind == 'l')
            return g_steal_pointer(&whole);
    }
    return NULL;
}

size_t stub_decode_hex(const char *hex, void *into, size_t size)
{
    size_t count = 0;

    for (; count < size && g_ascii_isxdigit(hex[0]) && g_ascii_isxdigit(hex[1]); hex += 2)
        ((uint8_t *)into)[count++] = g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]);
    return count;
}

void stub_append_hex(GString *text, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";

    for (const uint8_t *byte = bytes; size-- > 0; byte++) {
        g_string_append_c(text, digits[*byte >> 4]);
        g_string_append_c(text, digits[*byte & 15]);
    }
}

int stub_signal_to_linux(int number)
{
    /* In the order of GDB's signals.def. */
    static const int classic[] = {
        0,       SIGHUP, SIGINT,  SIGQUIT, SIGILL,    SIGTRAP, SIGABRT,  0,       SIGFPE,  SIGKILL, SIGBUS,
        SIGSEGV, SIGSYS, SIGPIPE, SIGALRM, SIGTERM,   SIGURG,  SIGSTOP,  SIGTSTP, SIGCONT, SIGCHLD, SIGTTIN,
        SIGTTOU, SIGIO,  SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGWINCH, 0,       SIGUSR1, SIGUSR2, SIGPWR,
    };

    if (number >= 0 && number < (int)G_N_ELEMENTS(classic))
        return classic[number];
    if (number >= 45 && number <= 75)
        return number - 45 + 33;
    if (number == 77)
        return 32;
    return number == 78 ? 64 : 0;
}

int stub_signal_from_linux(int signal)
{
    for (int number = 1; signal && number <= 78; number++)
        if (stub_signal_to_linux(number) == signal)
            return number;
    return 0;
}

struct description {
    struct stub *stub;
    GArray *registers;
    unsigned next_number;
    unsigned depth;
};

static bool read_description(struct description *description, const char *name, GError **error);

static void note_element(GMarkupParseContext *context G_GNUC_UNUSED, const char *element, const char **names,
                         const char **values, gpointer data, GError **error)
{
    struct description *description = data;
    const char *name = NULL;
    unsigned bits = 0;

    for (size_t i = 0; names[i]; i++) {
        if (strcmp(names[i], "bitsize") == 0)
            bits = strtoul(values[i], NULL, 10);
        if (strcmp(names[i], "name") == 0 || strcmp(names[i], "href") == 0)
            name = values[i];
        if (strcmp(names[i], "regnum") == 0)
            description->next_number = strtoul(values[i], NULL, 10);
    }
    if (name && strcmp(element, "reg") == 0)
        g_array_append_vals(
            description->registers,
            &(struct stub_register){g_intern_string(name), description->next_number++, bits / 8}, 1);
    else if (name && strcmp(element, "xi:include") == 0 && description->depth < MAX_INCLUDE_DEPTH)
        read_description(description, name, error);
}

static bool read_description(struct description *description, const char *name, GError **error)
{
    static const GMarkupParser parser = {.start_element = note_element};
    g_autofree char *object = g_strconcat("features:read:", name, NULL);
    g_autoptr(GString) text = stub_transfer(description->stub, object, error);
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, description, NULL);

    description->depth++;

    bool parsed = text && g_markup_parse_context_parse(context, text->str, text->len, error);

    description->depth--;
    return parsed;
}

GArray *stub_list_registers(struct stub *stub, GError **error)
{
    g_autoptr(GArray) registers = g_array_new(FALSE, FALSE, sizeof(struct stub_register));
    struct description description = {.stub = stub, .registers = registers};

    return read_description(&description, "target.xml", error) ? g_steal_pointer(&registers) : NULL;
}
