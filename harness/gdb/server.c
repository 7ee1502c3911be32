#include "harness/gdb/server.h"

#include <stdlib.h>

#include "arch/debugger.h"
#include "harness/gdb/description.h"

#define MAX_READ 8192
#define FEATURES_REQUEST "qXfer:features:read:"

static void append_hex(GString *reply, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    size_t start = reply->len;
    char *next = g_string_set_size(reply, start + 2 * size)->str + start;

    for (size_t i = 0; i < size; i++) {
        *next++ = digits[bytes[i] >> 4];
        *next++ = digits[bytes[i] & 15];
    }
}

static void append_word(const struct server *server, GString *reply, uint64_t value)
{
    uint8_t bytes[sizeof value];

    arch_store_word(server->program->arch, bytes, value);
    append_hex(reply, bytes, server->program->arch->word_size);
}

/* The protocol spells a register that is not available with an x for each digit. */
static void append_unavailable(const struct server *server, GString *reply)
{
    g_string_append_len(reply, "xxxxxxxxxxxxxxxx", 2 * server->program->arch->word_size);
}

static const struct arch_register *register_by_stub_number(const struct arch *arch, uint64_t number)
{
    for (size_t i = 0; i < arch->register_count; i++)
        if (arch->registers[i].stub == number)
            return &arch->registers[i];
    return NULL;
}

static bool is_status(const struct arch *arch, uint64_t number)
{
    return arch_debugger(arch)->status[0] && arch_debugger(arch)->status_number == number;
}

static void append_register(const struct server *server, GString *reply, uint64_t number)
{
    const struct arch *arch = server->program->arch;
    const struct arch_register *entry = register_by_stub_number(arch, number);

    if (entry && registers_has(server->stop->registers, entry->number))
        append_word(server, reply, server->stop->registers->value[entry->number]);
    else if (is_status(arch, number))
        append_word(server, reply, arch_debugger(arch)->status[server->stop->mode]);
    else
        append_unavailable(server, reply);
}

/* The reply ends at the first number that is none of ours, and GDB asks for the others one by one. */
static void append_registers(const struct server *server, GString *reply)
{
    const struct arch *arch = server->program->arch;

    append_register(server, reply, 0);
    for (unsigned number = 1; register_by_stub_number(arch, number); number++)
        append_register(server, reply, number);
}

static bool read_registers(const struct server *server, const char *request, GString *reply, GError **error)
{
    const struct gdb_live_program *program = server->program;
    uint64_t number = request[0] == 'p' ? strtoull(request + 1, NULL, 16) : 0;

    if (number >= DEBUGGER_FIRST_ADDED_NUMBER)
        append_word(server, reply, server->stop->pauth_mask);
    else if (program->ask_stub)
        return program->ask_stub(program->data, request, reply, error);
    else if (number == DEBUGGER_VECTOR_LENGTH_NUMBER)
        append_word(server, reply, server->stop->vector_length);
    else if (request[0] == 'g')
        append_registers(server, reply);
    else
        append_register(server, reply, number);
    return true;
}

/* Reads the "START,LENGTH" that ends a request. */
static void parse_range(const char *text, uint64_t *start, size_t *length)
{
    char *rest;

    *start = strtoull(text, &rest, 16);

    uint64_t wanted = *rest == ',' ? strtoull(rest + 1, NULL, 16) : 0;

    *length = MIN(wanted, MAX_READ);
}

static void read_memory(const struct server *server, const char *range, GString *reply)
{
    uint8_t bytes[MAX_READ];
    uint64_t address;
    size_t size;

    parse_range(range, &address, &size);
    size = server->program->read_memory(server->program->data, address, bytes, size);
    if (size)
        append_hex(reply, bytes, size);
    else
        g_string_append(reply, "E01");
}

static bool read_description(const struct server *server, const char *operands, GString *reply,
                             GError **error)
{
    g_autofree char *name = g_strndup(operands, strcspn(operands, ":"));
    const char *range = operands + strlen(name);
    g_autoptr(GString) document =
        description_for_gdb(server->program, name, server->stop->vector_length, error);
    uint64_t offset;
    size_t size;

    if (!document)
        return false;
    parse_range(*range ? range + 1 : range, &offset, &size);
    offset = MIN(offset, document->len);
    size = MIN(size, document->len - offset);
    g_string_append_c(reply, offset + size == document->len ? 'l' : 'm');
    for (const char *next = document->str + offset; size; next++, size--) {
        bool is_special = strchr("#$*}", *next);

        if (is_special)
            g_string_append_c(reply, '}');
        g_string_append_c(reply, is_special ? *next ^ 0x20 : *next);
    }
    return true;
}

static const char *fixed_reply(const char *request)
{
    static const struct {
        const char *prefix, *reply;
    } replies[] = {
        {"qSupported", "PacketSize=8000;QStartNoAckMode+;qXfer:features:read+"},
        {"QStartNoAckMode", "OK"},
        {"?", "T05thread:1;"},
        {"H", "OK"},
        {"T", "OK"},
        {"D", "OK"},
        {"qAttached", "1"},
        {"qfThreadInfo", "m1"},
        {"qsThreadInfo", "l"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(replies); i++)
        if (g_str_has_prefix(request, replies[i].prefix))
            return replies[i].reply;
    /* "Not supported": so GDB can neither write to the program nor run it. */
    return "";
}

static bool answer(const struct server *server, const char *request, GString *reply, GError **error)
{
    if (request[0] == 'g' || request[0] == 'p')
        return read_registers(server, request, reply, error);
    if (g_str_has_prefix(request, FEATURES_REQUEST))
        return read_description(server, request + strlen(FEATURES_REQUEST), reply, error);
    if (request[0] == 'm')
        read_memory(server, request + 1, reply);
    else
        g_string_append(reply, fixed_reply(request));
    return true;
}

static void append_packet(GString *replies, const GString *payload)
{
    uint8_t checksum = 0;

    for (size_t i = 0; i < payload->len; i++)
        checksum += payload->str[i];
    g_string_append_c(replies, '$');
    g_string_append_len(replies, payload->str, payload->len);
    g_string_append_c(replies, '#');
    append_hex(replies, &checksum, 1);
}

bool server_answer(struct server *server, GString *received, GString *replies, GError **error)
{
    for (;;) {
        char *start = memchr(received->str, '$', received->len);
        char *end = start ? memchr(start, '#', received->str + received->len - start) : NULL;
        size_t used = end ? end - received->str + strlen("#00") : 0;

        if (!end || used > received->len)
            return true;

        g_autoptr(GString) reply = g_string_new(NULL);

        *end = '\0';
        if (!answer(server, start + 1, reply, error))
            return false;
        if (server->acknowledges)
            g_string_append_c(replies, '+');
        if (g_str_equal(start + 1, "QStartNoAckMode"))
            server->acknowledges = false;
        append_packet(replies, reply);
        g_string_erase(received, 0, used);
    }
}
