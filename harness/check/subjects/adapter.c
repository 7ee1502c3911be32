#include "harness/check/subjects/adapter.h"

#include <sys/wait.h>
#include <unistd.h>

#include "harness/catalog/catalog.h"
#include "harness/check/subjects/adapter_process.h"
#include "harness/check/subjects/adapter_spaces.h"
#include "harness/check/subjects/linked.h"
#include "harness/system/message.h"
#include "harness/system/text.h"
#include "unwinders/builtin/operations.h"
#include "unwinders/shortage.h"

#define DEFAULT_TIMEOUT_MS 5000
#define MAX_TIMEOUT_MS (24 * 60 * 60 * 1000)
#define EXIT_GRACE_MS 2000
/* What an adapter may have open besides its modules. */
#define OTHER_DESCRIPTORS 16

/*
 * Past these, each failure is followed by a pause, four times as long as the one before, in which samples
 * are left unasked. An adapter that always hangs then costs a dozen timeouts, not one for each sample.
 */
#define FREE_TIMEOUTS 3
#define FREE_CRASHES_IN_A_ROW 1000

/* The adapter for one architecture. */
struct port {
    char *path;
    struct subject_traits traits; /* its name is NULL until the port is described */
    struct adapter_process process;
    struct space_table spaces;
    bool takes_requests_ahead;
    uint64_t last_index_asked;
    bool has_met_limit; /* its last failure was, or may have been, the machine's */
    uint32_t serial;
    unsigned timeouts;
    unsigned crashes_in_a_row;
    uint64_t first_index_after_pause;
};

struct adapter_subject {
    struct subject subject;
    char *path;
    bool is_ours;
    unsigned timeout_ms;
    GStringChunk *strings;
    struct port *ports; /* by arch_index() */
    struct stack stack;
};

/* Reaps an adapter that has closed a pipe, and says how it ended. */
static char *stop_after_death(struct port *port)
{
    uint64_t limit = port->process.descriptor_limit, modules = space_table_module_count(&port->spaces);
    gint64 kill_time = g_get_monotonic_time() + EXIT_GRACE_MS * G_TIME_SPAN_MILLISECOND;
    int status = adapter_process_stop(&port->process, EXIT_GRACE_MS);
    g_autofree char *ending = child_describe_status(status);

    port->spaces = (struct space_table){0};
    port->has_met_limit = true;
    if (WIFEXITED(status) && WEXITSTATUS(status) == SHORTAGE_EXIT_STATUS)
        return g_strdup("ran out of file descriptors or memory");
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && g_get_monotonic_time() < kill_time)
        return g_strconcat(ending, ", as by a kernel that is out of memory", NULL);
    if (modules + OTHER_DESCRIPTORS > limit)
        return g_strdup_printf("%s, with %" PRIu64 " modules and a limit of %" PRIu64
                               " file descriptors; raise it with ulimit -n",
                               ending, modules, limit);
    port->has_met_limit = false;
    return g_steal_pointer(&ending);
}

/* Stops an adapter that gave no good reply, and says what it did. `body` is read only after a reply. */
static char *stop_after_failure(struct port *port, enum exchange result, const struct cursor *body,
                                unsigned timeout_ms)
{
    const char *fault = result == EXCHANGE_REPLIED ? body->fault : NULL;

    if (result == EXCHANGE_ENDED)
        return stop_after_death(port);
    adapter_process_stop(&port->process, 0);
    port->spaces = (struct space_table){0};
    if (result == EXCHANGE_TIMED_OUT)
        return g_strdup_printf("gave no reply in %u ms", timeout_ms);
    if (fault)
        return g_strconcat("sent a garbled reply: ", fault, NULL);
    return g_strdup("wrote something other than one reply to its standard output");
}

static const char *keep(struct adapter_subject *self, const char *text)
{
    g_autofree char *safe = text ? printable(text) : NULL;

    return safe ? g_string_chunk_insert_const(self->strings, safe) : NULL;
}

static bool start(struct adapter_subject *self, struct port *port, const struct arch *arch, GError **error)
{
    unsigned timeout_ms = MAX(self->timeout_ms, DEFAULT_TIMEOUT_MS);
    struct unwinder_description said = {0};
    struct cursor body = {0};

    if (!adapter_process_start(&port->process, port->path, error))
        return false;
    protocol_put_hello(&port->process.outbox, arch);
    port->process.replies_due++;

    enum exchange result = adapter_process_exchange(&port->process, MESSAGE_HELLO, timeout_ms, &body, error);

    if (result == EXCHANGE_FAILED)
        return false;
    if (result == EXCHANGE_REPLIED)
        protocol_get_description(&body, arch, &said, &port->takes_requests_ahead);
    if (result != EXCHANGE_REPLIED || !cursor_ok(&body)) {
        g_autofree char *deed = stop_after_failure(port, result, &body, timeout_ms);

        return fail(error, "%s did not answer the adapter protocol's hello: it %s", port->path, deed);
    }
    port->traits.emulated = port->process.emulated;
    port->traits.description = (struct unwinder_description){.name = keep(self, said.name),
                                                             .version = keep(self, said.version),
                                                             .api = keep(self, said.api),
                                                             .unsupported = keep(self, said.unsupported),
                                                             .has_fast_path = said.has_fast_path,
                                                             .tables = said.tables,
                                                             .lacks_debug_frame = said.lacks_debug_frame};
    if (said.unsupported)
        adapter_process_stop(&port->process, EXIT_GRACE_MS);
    return true;
}

static void describe_absence(struct adapter_subject *self, struct port *port, const struct arch *arch)
{
    g_autofree char *reason =
        self->is_ours ? g_strdup_printf("no adapter was built for %s; see `unwindiff doctor`", arch->name)
                      : g_strdup_printf("%s has no adapter named %s", self->path, arch->name);

    port->traits.description = (struct unwinder_description){
        .name = keep(self, self->subject.name), .version = "", .api = "", .unsupported = keep(self, reason)};
}

static struct port *port_for(struct adapter_subject *self, const struct arch *arch, GError **error)
{
    struct port *port = &self->ports[arch_index(arch)];

    if (port->traits.description.name)
        return port;
    if (!port->path)
        describe_absence(self, port, arch);
    else if (!start(self, port, arch, error))
        return NULL;
    return port;
}

static const struct subject_traits *describe(struct subject *subject, const struct arch *arch, GError **error)
{
    struct port *port = port_for((struct adapter_subject *)subject, arch, error);

    return port ? &port->traits : NULL;
}

/* Returns the space's number. */
static uint32_t put_address_space(struct port *port, const struct address_space *space)
{
    struct space_update update = space_table_update(&port->spaces, space);
    struct outbox *outbox = &port->process.outbox;

    if (update.finish)
        protocol_put_space(outbox, MESSAGE_FINISH, update.slot);
    if (update.prepare)
        protocol_put_space(outbox, MESSAGE_PREPARE, update.slot);
    if (update.flush)
        protocol_put_space(outbox, MESSAGE_FLUSH, update.slot);
    for (guint i = update.first_new_module; i < space->modules->len; i++) {
        const struct module *module = space->modules->pdata[i];

        protocol_put_module(outbox, update.slot, &module->layout);
    }
    return update.slot;
}

static void put_question(struct port *port, const struct sample *sample, unsigned flags)
{
    uint32_t space = put_address_space(port, sample->space);

    protocol_put_unwind(&port->process.outbox, space, ++port->serial, flags, &sample->snapshot);
    port->process.replies_due++;
    port->last_index_asked = sample->index;
}

/* Waits until half of the samples are new, so that the adapter is woken seldom and never runs dry. */
static void anticipate(struct subject *subject, const struct sample *const *samples, size_t count)
{
    struct port *port = &((struct adapter_subject *)subject)->ports[arch_index(samples[0]->arch)];
    size_t first = port->process.replies_due ? port->last_index_asked + 1 - samples[0]->index : 0;

    if (!port->takes_requests_ahead || !port->process.child.pid || port->process.outbox.size ||
        first > count / 2)
        return;
    for (size_t i = first; i < count && samples[i]->arch == samples[0]->arch; i++) {
        put_question(port, samples[i], UNWIND_REGISTERS);
        if (port->traits.description.has_fast_path)
            put_question(port, samples[i], 0);
    }
    adapter_process_offer(&port->process);
}

static bool submit(struct subject *subject, const struct sample *sample, unsigned flags, GError **error)
{
    struct adapter_subject *self = (struct adapter_subject *)subject;
    struct port *port = port_for(self, sample->arch, error);

    if (!port)
        return false;
    if (port->process.replies_due || port->traits.description.unsupported ||
        sample->index < port->first_index_after_pause)
        return true;
    if (!port->process.child.pid && !start(self, port, sample->arch, error))
        return false;
    if (port->traits.description.unsupported)
        return fail(error, "%s stopped supporting %s when it was restarted", port->path, sample->arch->name);
    put_question(port, sample, flags);
    adapter_process_offer(&port->process);
    return true;
}

static void answer_without_frames(struct adapter_subject *self, enum stack_status status, const char *detail)
{
    stack_reset(&self->stack, status);
    g_strlcpy(self->stack.detail, detail, sizeof self->stack.detail);
}

static void note_failure(struct adapter_subject *self, struct port *port, const struct sample *sample,
                         enum exchange result, const struct cursor *body)
{
    g_autofree char *deed = stop_after_failure(port, result, body, self->timeout_ms);
    g_autofree char *detail = g_strconcat("the adapter ", deed, NULL);
    bool timed_out = result == EXCHANGE_TIMED_OUT;
    int excess = timed_out ? (int)++port->timeouts - FREE_TIMEOUTS
                           : (int)++port->crashes_in_a_row - FREE_CRASHES_IN_A_ROW;

    answer_without_frames(self, timed_out ? STACK_TIMEOUT : STACK_CRASH, detail);
    if (excess <= 0)
        return;
    port->first_index_after_pause = sample->index + 1 + (UINT64_C(1) << MIN(2 * excess, 62));
    if (excess == 1)
        message("%s keeps %s on %s, so ever more samples are left unasked", self->subject.name,
                timed_out ? "hanging" : "crashing", sample->arch->name);
}

static bool receive(struct adapter_subject *self, struct port *port, const struct sample *sample,
                    GError **error)
{
    uint64_t in_frame_fields = register_bit(arch_pc(sample->arch)) | register_bit(arch_sp(sample->arch));
    struct cursor body = {0};
    enum exchange result =
        adapter_process_exchange(&port->process, MESSAGE_UNWIND, self->timeout_ms, &body, error);

    if (result == EXCHANGE_FAILED)
        return false;
    if (port->process.is_out_of_descriptors)
        return fail(error,
                    "%s cannot be judged at sample %" PRIu64 ": the adapter ran out of file descriptors; "
                    "raise the limit with ulimit -n",
                    self->subject.name, sample->index);
    if (result == EXCHANGE_REPLIED)
        protocol_get_stack(&body, port->serial - port->process.replies_due, &self->stack);
    if (result != EXCHANGE_REPLIED || !cursor_ok(&body)) {
        note_failure(self, port, sample, result, &body);
        return !port->has_met_limit || fail(error, "%s cannot be judged at sample %" PRIu64 ": %s",
                                            self->subject.name, sample->index, self->stack.detail);
    }
    port->crashes_in_a_row = 0;
    for (struct frame *frame = self->stack.frames; frame < self->stack.frames + self->stack.count; frame++) {
        frame->pc = arch_plain_address(sample->arch, frame->pc, 0);
        frame->registers.known &= ~in_frame_fields;
    }
    return true;
}

static const struct stack *collect(struct subject *subject, const struct sample *sample,
                                   unsigned flags G_GNUC_UNUSED, GError **error)
{
    struct adapter_subject *self = (struct adapter_subject *)subject;
    struct port *port = &self->ports[arch_index(sample->arch)];

    if (port->process.replies_due)
        return receive(self, port, sample, error) ? &self->stack : NULL;
    if (port->traits.description.unsupported)
        answer_without_frames(self, STACK_UNSUPPORTED, port->traits.description.unsupported);
    else
        answer_without_frames(self, STACK_UNASKED, "the adapter had hung or crashed too often to be asked");
    return &self->stack;
}

static void destroy(struct subject *subject)
{
    struct adapter_subject *self = (struct adapter_subject *)subject;

    for (size_t i = 0; i < arch_count(); i++) {
        struct port *port = &self->ports[i];

        adapter_process_stop(&port->process, port->process.replies_due ? 0 : EXIT_GRACE_MS);
        g_free(port->path);
    }
    g_string_chunk_free(self->strings);
    g_free(self->ports);
    g_free(self->path);
    g_free(self);
}

static bool read_timeout(struct adapter_subject *self, GError **error)
{
    const char *text = g_getenv("UNWINDIFF_ADAPTER_TIMEOUT_MS");
    guint64 number = DEFAULT_TIMEOUT_MS;

    if (text && *text && !g_ascii_string_to_unsigned(text, 10, 1, MAX_TIMEOUT_MS, &number, NULL))
        return fail(error, "UNWINDIFF_ADAPTER_TIMEOUT_MS takes a whole number from 1 to %d, not '%s'",
                    MAX_TIMEOUT_MS, text);
    self->timeout_ms = number;
    return true;
}

static bool find_programs(struct adapter_subject *self, GError **error)
{
    bool is_folder = g_file_test(self->path, G_FILE_TEST_IS_DIR);

    if (access(self->path, X_OK) != 0)
        return fail_errno(error, "cannot run the adapter %s", self->path);
    for (size_t i = 0; i < arch_count(); i++) {
        g_autofree char *path = g_build_filename(self->path, is_folder ? arch_at(i)->name : NULL, NULL);

        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            self->ports[i].path = g_steal_pointer(&path);
    }
    return true;
}

/* Asks the adapter that starts quickest. This also finds out at once whether the path is an adapter. */
static bool learn_name(struct adapter_subject *self, GError **error)
{
    const struct arch *chosen = NULL;

    for (size_t i = 0; i < arch_count(); i++)
        if (self->ports[i].path && (!chosen || arch_at(i) == arch_of_host()))
            chosen = arch_at(i);
    if (!chosen)
        return fail(error, "%s is neither a program nor a folder of programs named after architectures",
                    self->path);

    struct port *port = port_for(self, chosen, error);

    if (port)
        self->subject.name = g_strdup(port->traits.description.name);
    return port != NULL;
}

struct subject *adapter_subject_open(const char *spec, unsigned flags, GError **error)
{
    static const struct subject_operations operations = {.describe = describe,
                                                         .anticipate = anticipate,
                                                         .submit = submit,
                                                         .collect = collect,
                                                         .destroy = destroy};

    if ((flags & SUBJECT_MAY_BE_LINKED) && strcmp(spec, "builtin") == 0)
        return linked_subject_open(&builtin_unwinder);

    struct adapter_subject *self = g_new0(struct adapter_subject, 1);
    g_autofree char *ours = g_strconcat("libexec/unwindiff/adapter-", spec, NULL);

    self->subject.operations = &operations;
    self->is_ours = catalog_has(spec, CATALOG_ADAPTER);
    self->path = self->is_ours ? installed_path(ours) : g_canonicalize_filename(spec, NULL);
    self->strings = g_string_chunk_new(256);
    self->ports = g_new0(struct port, arch_count());
    if (!read_timeout(self, error) || !find_programs(self, error) ||
        (!self->is_ours && !learn_name(self, error))) {
        destroy(&self->subject);
        return NULL;
    }
    if (self->is_ours)
        self->subject.name = g_strdup(spec);
    return &self->subject;
}
