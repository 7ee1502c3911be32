#include "harness/check/subjects/linked.h"

#include "harness/check/subjects/adapter_spaces.h"
#include "harness/system/message.h"
#include "unwinders/runner.h"
#include "unwinders/shortage.h"

struct port {
    struct runner runner; /* its architecture is NULL until the port is described */
    struct subject_traits traits;
    struct space_table spaces;
    GStringChunk *strings;
};

struct linked_subject {
    struct subject subject;
    const struct unwinder_operations *operations;
    struct port *ports; /* by arch_index() */
    struct stack stack;
};

static const char *keep(struct port *port, const char *text)
{
    return text ? g_string_chunk_insert(port->strings, text) : NULL;
}

static struct port *port_for(struct linked_subject *self, const struct arch *arch)
{
    struct port *port = &self->ports[arch_index(arch)];
    struct unwinder_description *description = &port->traits.description;

    if (port->runner.arch)
        return port;
    port->runner = (struct runner){.operations = self->operations, .arch = arch};
    port->strings = g_string_chunk_new(128);
    self->operations->describe(arch, description);
    description->name = keep(port, description->name);
    description->version = keep(port, description->version);
    description->api = keep(port, description->api);
    description->unsupported = keep(port, description->unsupported);
    return port;
}

static const struct subject_traits *describe(struct subject *subject, const struct arch *arch,
                                             GError **error G_GNUC_UNUSED)
{
    return &port_for((struct linked_subject *)subject, arch)->traits;
}

static const struct stack *collect(struct subject *subject, const struct sample *sample, unsigned flags,
                                   GError **error)
{
    struct linked_subject *self = (struct linked_subject *)subject;
    struct port *port = port_for(self, sample->arch);

    if (port->traits.description.unsupported) {
        stack_reset(&self->stack, STACK_UNSUPPORTED);
        stack_stop(&self->stack, "unsupported", port->traits.description.unsupported);
        return &self->stack;
    }

    struct space_update update = space_table_update(&port->spaces, sample->space);

    if (update.finish)
        runner_finish(&port->runner, update.slot);
    if (update.prepare)
        runner_prepare(&port->runner, update.slot);
    if (update.flush)
        runner_flush(&port->runner, update.slot);
    for (guint i = update.first_new_module; i < sample->space->modules->len; i++) {
        const struct module *module = sample->space->modules->pdata[i];

        runner_add_module(&port->runner, update.slot, &module->layout);
    }
    runner_unwind(&port->runner, update.slot, &sample->snapshot, flags, &self->stack);
    if (shortage_found()) {
        set_error(error, "cannot unwind sample %" PRIu64, sample->index);
        return NULL;
    }
    return &self->stack;
}

static void destroy(struct subject *subject)
{
    struct linked_subject *self = (struct linked_subject *)subject;

    for (size_t i = 0; i < arch_count(); i++) {
        runner_finish_all(&self->ports[i].runner);
        g_clear_pointer(&self->ports[i].strings, g_string_chunk_free);
    }
    g_free(self->ports);
    g_free(self);
}

struct subject *linked_subject_open(const struct unwinder_operations *operations)
{
    static const struct subject_operations linked = {
        .describe = describe, .collect = collect, .destroy = destroy};
    struct linked_subject *self = g_new0(struct linked_subject, 1);

    self->subject.operations = &linked;
    self->operations = operations;
    self->ports = g_new0(struct port, arch_count());
    return &self->subject;
}
