#include "harness/check/subjects/gdb.h"

#include <elf.h>

#include "arch/debugger.h"
#include "arch/frames.h"
#include "harness/gdb/answer.h"
#include "harness/gdb/live.h"
#include "harness/gdb/process.h"

/*
 * A GDB holds one address space at a time, and loading another is slow, so interleaved processes get several.
 */
#define MAX_SESSIONS 4
/* How far from the dump an address is still taken to be on the same stack. */
#define LARGEST_FRAME (16 << 20)
#define LARGEST_DISTANCE_BELOW_SP 4096

struct session {
    struct gdb_live *gdb; /* NULL while the slot is free */
    const struct arch *arch;
    uint64_t space_id, generation;
    uint64_t last_use;
    GArray *modules;     /* of struct gdb_module: only those that a backtrace has met, as loading is slow */
    GHashTable *offered; /* the same, as a set of struct module */
};

struct gdb_subject {
    struct subject subject;
    struct subject_traits traits;
    char *version;
    struct session sessions[MAX_SESSIONS];
    uint64_t uses;
    GHashTable *refusals; /* from a struct module_file to why GDB cannot load it */
    const struct sample *sample;
    uint64_t refused_address; /* of the last read that could not be served */
    uint64_t last_file_read;  /* or 0; GDB reads the files that it has loaded by itself */
    struct stack stack;
};

static size_t read_stack(const struct snapshot *snapshot, uint64_t address, void *into, size_t size)
{
    for (size_t i = 0; i < snapshot->range_count; i++) {
        const struct memory_range *range = &snapshot->ranges[i];
        uint64_t offset = address - range->address;

        if (offset < range->size) {
            size = MIN(size, range->size - offset);
            memcpy(into, range->bytes + offset, size);
            return size;
        }
    }
    return 0;
}

/* The file says nothing about what a writable segment held when the sample was taken. */
static size_t read_file(const struct address_space *space, uint64_t address, void *into, size_t size)
{
    const struct module *module = address_space_find(space, address);
    const struct segment *segment = module ? module_segment_at(module, address) : NULL;

    if (!segment || (segment->flags & (PF_W | PF_X)) == PF_W ||
        address - segment->address >= segment->file_size)
        return 0;
    size = MIN(size, segment->file_size - (address - segment->address));
    return module_read(module, address, into, size) ? size : 0;
}

static size_t read_memory(void *data, uint64_t address, void *into, size_t size)
{
    struct gdb_subject *self = data;
    size_t count = read_stack(&self->sample->snapshot, address, into, size);

    if (count)
        return count;
    count = read_file(self->sample->space, address, into, size);
    if (count)
        self->last_file_read = address;
    else
        self->refused_address = address;
    return count;
}

static void close_session(struct session *session)
{
    if (!session->gdb)
        return;
    gdb_live_destroy(session->gdb);
    g_array_unref(session->modules);
    g_hash_table_unref(session->offered);
    *session = (struct session){0};
}

static bool open_session(struct gdb_subject *self, struct session *session, const struct arch *arch,
                         GError **error)
{
    struct gdb_live_program program = {
        .arch = arch, .read_memory = read_memory, .data = self, .has_holes = true};

    close_session(session);
    session->gdb = gdb_live_create(&program, error);
    if (!session->gdb)
        return false;
    session->arch = arch;
    session->modules = g_array_new(false, false, sizeof(struct gdb_module));
    session->offered = g_hash_table_new(NULL, NULL);
    if (!self->version)
        self->version = g_strdup(gdb_live_version(session->gdb));
    return true;
}

static void forget_modules(struct session *session)
{
    g_array_set_size(session->modules, 0);
    g_hash_table_remove_all(session->offered);
    gdb_live_set_modules(session->gdb, NULL, 0);
}

/* The session that holds the sample's address space, or else the one that has been idle longest. */
static struct session *session_for(struct gdb_subject *self, const struct sample *sample, GError **error)
{
    struct session *session = &self->sessions[0];
    bool holds_space = false;

    for (size_t i = 0; i < MAX_SESSIONS && !holds_space; i++) {
        struct session *other = &self->sessions[i];

        holds_space = other->last_use && other->arch == sample->arch && other->space_id == sample->space->id;
        if (holds_space || other->last_use < session->last_use)
            session = other;
    }
    if (session->arch != sample->arch && !open_session(self, session, sample->arch, error))
        return NULL;
    if (!holds_space || session->generation != sample->space->generation)
        forget_modules(session);
    session->space_id = sample->space->id;
    session->generation = sample->space->generation;
    session->last_use = ++self->uses;
    return session;
}

static const struct module *unoffered_module_at(const struct gdb_subject *self, const struct session *session,
                                                uint64_t address)
{
    const struct module *module = address_space_find(self->sample->space, address);
    bool is_wanted = module && module->layout.kind == MODULE_ELF;

    return is_wanted && !g_hash_table_contains(session->offered, module) ? module : NULL;
}

/* The first module that GDB's answer passes through and that GDB lacks. Frames beyond it are guesses. */
static const struct module *first_unoffered_module(const struct gdb_subject *self,
                                                   const struct session *session)
{
    for (size_t i = 0; i < self->stack.count; i++) {
        const struct frame *frame = &self->stack.frames[i];
        const struct module *module =
            unoffered_module_at(self, session, frame->pc - (frame->kind == FRAME_RETURN));

        if (module)
            return module;
    }
    /* GDB leaves out a last frame that it could make no sense of, but has looked at its code. */
    return unoffered_module_at(self, session, self->last_file_read);
}

static void offer_module(struct session *session, const struct module *module)
{
    struct gdb_module entry = {
        .host_path = module->layout.path,
        .debug_path = module->layout.debug_path,
        .bias = module->layout.bias,
    };

    g_hash_table_add(session->offered, (void *)module);
    g_array_append_val(session->modules, entry);
    gdb_live_set_modules(session->gdb, (struct gdb_module *)(void *)session->modules->data,
                         session->modules->len);
}

/* perf does not sample the mode. */
static unsigned mode_of(const struct sample *sample)
{
    uint64_t pc = sample->snapshot.registers.value[arch_pc(sample->arch)], mode = 0;
    const struct module *module = address_space_find(sample->space, pc);
    uint8_t code[2 * INSTRUCTION_WINDOW];

    if (sample->arch->mode_bits && !snapshot_extra(&sample->snapshot, EXTRA_MODE, &mode) && module &&
        module_read(module, pc - INSTRUCTION_WINDOW, code, sizeof code))
        return arch_frames(sample->arch)->guess_mode(code + INSTRUCTION_WINDOW, pc);
    return arch_mode_of(sample->arch, mode);
}

/* perf does not record the mask. No bit above the highest address in use can be part of a return address. */
static uint64_t pauth_mask(const struct sample *sample)
{
    const GPtrArray *modules = sample->space->modules;
    uint64_t mask = 0;
    uint64_t highest = sample->snapshot.range_count ? sample->snapshot.ranges[0].address : 0;

    if (!sample->arch->signs_return_addresses || snapshot_extra(&sample->snapshot, EXTRA_PAUTH_MASK, &mask))
        return mask;
    for (unsigned i = 0; i < modules->len; i++)
        highest |= ((const struct module *)modules->pdata[i])->layout.end;
    return ~(UINT64_MAX >> __builtin_clzll(highest | 1));
}

static void explain_memory_error(struct gdb_subject *self)
{
    const struct sample *sample = self->sample;
    const struct memory_range *dump = &sample->snapshot.ranges[0];
    uint64_t address = self->refused_address;

    if (!sample->snapshot.range_count || !g_str_equal(self->stack.stop, STOP_MEMORY_ERROR))
        return;

    g_autofree char *detail = g_strdup_printf("GDB needs the memory at %#" G_GINT64_MODIFIER "x", address);
    /* A dump that is not full ends where its stack does, and a larger one would hold no more. */
    bool is_full = dump->size >= sample->requested_stack_size;

    if (is_full && address - (dump->address + dump->size) < LARGEST_FRAME)
        stack_stop(&self->stack, "dump-limit", detail);
    else if (address < dump->address && dump->address - address <= LARGEST_DISTANCE_BELOW_SP)
        stack_stop(&self->stack, "below-sp", detail);
    else
        stack_stop(&self->stack, STOP_MEMORY_ERROR, detail);
}

/* One file that GDB cannot load costs the samples that need it, and not the whole recording. */
static const struct stack *refuse(struct gdb_subject *self, const char *reason)
{
    stack_reset(&self->stack, STACK_UNSUPPORTED);
    g_strlcpy(self->stack.detail, reason, sizeof self->stack.detail);
    return &self->stack;
}

static const struct stack *collect(struct subject *subject, const struct sample *sample,
                                   G_GNUC_UNUSED unsigned flags, GError **error)
{
    struct gdb_subject *self = (struct gdb_subject *)subject;
    const char *vector_length = arch_debugger(sample->arch)->vector_length;
    struct gdb_live_stop stop = {
        .registers = &sample->snapshot.registers, .pauth_mask = pauth_mask(sample), .mode = mode_of(sample)};
    struct session *session = session_for(self, sample, error);

    if (!session)
        return NULL;
    self->sample = sample;
    if (vector_length)
        snapshot_extra(&sample->snapshot, vector_length, &stop.vector_length);

    const struct module *module =
        unoffered_module_at(self, session, stop.registers->value[arch_pc(sample->arch)]);

    do {
        g_autoptr(GError) fault = NULL;

        self->last_file_read = 0;
        if (module && g_hash_table_contains(self->refusals, module->file))
            return refuse(self, g_hash_table_lookup(self->refusals, module->file));
        if (module)
            offer_module(session, module);
        if (gdb_live_backtrace(session->gdb, &stop, &self->stack, &fault))
            continue;
        if (!module || fault->domain != GDB_REFUSAL) {
            g_propagate_error(error, g_steal_pointer(&fault));
            return NULL;
        }
        g_hash_table_insert(self->refusals, module->file, g_strdup(fault->message));
        forget_modules(session);
        return refuse(self, fault->message);
    } while ((module = first_unoffered_module(self, session)));
    explain_memory_error(self);
    return &self->stack;
}

static const struct subject_traits *describe(struct subject *subject, const struct arch *arch, GError **error)
{
    struct gdb_subject *self = (struct gdb_subject *)subject;

    if (!self->version && !open_session(self, &self->sessions[0], arch, error))
        return NULL;
    self->traits.description =
        (struct unwinder_description){.name = "gdb", .version = self->version, .api = "gdb.Frame.older"};
    return &self->traits;
}

static void destroy(struct subject *subject)
{
    struct gdb_subject *self = (struct gdb_subject *)subject;

    for (size_t i = 0; i < MAX_SESSIONS; i++)
        close_session(&self->sessions[i]);
    g_hash_table_unref(self->refusals);
    g_free(self->version);
    g_free(self);
}

struct subject *gdb_subject_open(G_GNUC_UNUSED struct input *input, GError **error)
{
    static const struct subject_operations operations = {
        .describe = describe,
        .collect = collect,
        .destroy = destroy,
    };
    g_autofree char *path = gdb_find(error);

    if (!path)
        return NULL;

    struct gdb_subject *self = g_new0(struct gdb_subject, 1);

    self->subject.operations = &operations;
    self->refusals = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return &self->subject;
}
