#include "harness/check/subjects/perf.h"

#include "harness/samples/perf/script.h"
#include "harness/system/child.h"
#include "harness/system/message.h"
#include "harness/tables/rows.h"

#define VERSION_PREFIX "perf version "
/* From "unwind: target platform=arm64 is not supported". */
#define UNSUPPORTED_WORDS "unwind: target platform="

struct perf_subject {
    struct subject base;
    struct subject_traits traits;
    char *path, *version;
    const struct input *input;
    struct perf_script *script; /* started when first asked */
    enum script_result state;
    const struct script_sample *pending; /* read, but not asked about yet */
    bool has_answer;
    uint64_t answered_index;
    bool prints_addresses;
    struct rows *rows;
    struct stack stack;
};

static const struct subject_traits *describe(struct subject *subject, const struct arch *arch, GError **error)
{
    (void)arch;
    (void)error;
    return &((struct perf_subject *)subject)->traits;
}

/* perf calls the vDSO of a 32-bit process "[vdso32]". */
static bool is_named(const struct module *module, const char *file)
{
    const char *name = module->layout.name;

    return strcmp(name, file) == 0 || (g_str_has_prefix(name, "[vdso") && g_str_has_prefix(file, "[vdso"));
}

/* Code comes first, where segments share a page of the file. */
static bool address_of_offset(const struct module *module, uint64_t offset, bool in_code, uint64_t *address)
{
    for (size_t i = 0; i < module->layout.segment_count; i++) {
        const struct segment *segment = &module->layout.segments[i];

        *address = segment->address + offset - segment->file_offset;
        if (offset - segment->file_offset < segment->size && (!in_code || segment->flags & PF_X) &&
            *address >= module->layout.start && *address < module->layout.end)
            return true;
    }
    return false;
}

static uint64_t address_of(const struct perf_subject *perf, const struct sample *sample,
                           const struct script_frame *frame)
{
    const GPtrArray *modules = sample->space->modules;
    uint64_t address;

    for (int in_code = 1; in_code >= 0 && !perf->prints_addresses; in_code--) {
        /* A library that was closed and opened again is where it was mapped last. */
        for (size_t i = modules->len; i > 0; i--) {
            const struct module *module = modules->pdata[i - 1];

            if (module->layout.kind != MODULE_ANONYMOUS && is_named(module, frame->file) &&
                address_of_offset(module, frame->number, in_code, &address))
                return address;
        }
    }
    return frame->number;
}

/* Gives the start of the FDE, if the CFI marks the code at the address as a signal trampoline. */
static bool is_trampoline(struct perf_subject *perf, const struct sample *sample, uint64_t address,
                          uint64_t *start)
{
    const struct module *module = address_space_find(sample->space, address);
    const struct row *row = rows_find(perf->rows, TABLES_DWARF, sample->arch, module, address);

    if (row)
        *start = row->start + module->layout.bias;
    return row && row->is_signal_frame;
}

/*
 * perf prints a return address minus one, and does not say which addresses those are. Like the libraries
 * behind it, we go by the CFI's mark on a signal trampoline, whose FDE starts a byte early for this reason.
 */
static void push_frames(struct perf_subject *perf, const struct sample *sample,
                        const struct script_frame *frames, size_t count)
{
    uint64_t pc = sample->snapshot.registers.value[arch_pc(sample->arch)], start = 0;
    const struct module *innermost = address_space_find(sample->space, pc);
    bool is_exact = true;

    if (count && innermost && innermost->layout.kind != MODULE_ANONYMOUS &&
        is_named(innermost, frames[0].file))
        perf->prints_addresses = frames[0].number == pc;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = address_of(perf, sample, &frames[i]);
        bool in_trampoline = is_trampoline(perf, sample, address, &start);
        enum frame_kind kind = is_exact ? FRAME_INTERRUPTED : in_trampoline ? FRAME_TRAMPOLINE : FRAME_RETURN;
        bool was_lowered = kind == FRAME_RETURN || (kind == FRAME_TRAMPOLINE && address == start);

        if (!stack_push(&perf->stack, address + was_lowered, kind, i ? METHOD_UNSTATED : METHOD_SAMPLE))
            return;
        is_exact = in_trampoline;
    }
    stack_stop(&perf->stack, STOP_UNSTATED, NULL);
}

static void answer(struct perf_subject *perf, const struct sample *sample,
                   const struct script_sample *printed)
{
    const struct script_frame *frames = (const struct script_frame *)printed->frames->data;
    size_t count = printed->frames->len;
    bool starts_in_kernel =
        count && sample->kernel_frame_count && frames[0].number == sample->kernel_frames[0];
    size_t kernel_count = starts_in_kernel ? MIN(sample->kernel_frame_count, count) : 0;

    stack_reset(&perf->stack, STACK_ANSWERED);
    push_frames(perf, sample, frames + kernel_count, count - kernel_count);
    if (count > kernel_count || sample->arch == arch_of_host())
        return;

    g_autofree char *complaints = perf_script_complaints(perf->script);

    if (strstr(complaints, UNSUPPORTED_WORDS)) {
        g_autofree char *detail =
            g_strdup_printf("this perf was built without an unwinder for %s", sample->arch->name);

        stack_reset(&perf->stack, STACK_UNSUPPORTED);
        stack_stop(&perf->stack, "unsupported", detail);
    }
}

/* perf cannot be resumed, so the first sample without an answer takes the blame and the rest are unasked. */
static void answer_without_perf(struct perf_subject *perf)
{
    if (perf->state == SCRIPT_CRASHED) {
        stack_reset(&perf->stack, STACK_CRASH);
        stack_stop(&perf->stack, "crash",
                   "perf script was killed by a signal, at this sample or soon after it");
    } else if (perf->state == SCRIPT_HUNG) {
        stack_reset(&perf->stack, STACK_TIMEOUT);
        stack_stop(&perf->stack, "timeout", "perf script stopped printing, at this sample or soon after it");
    } else {
        stack_reset(&perf->stack, STACK_UNASKED);
        stack_stop(&perf->stack, "unasked", "perf script did not print this sample");
    }
    if (perf->state != SCRIPT_SAMPLE)
        perf->state = SCRIPT_END;
}

static bool is_same_sample(const struct script_sample *printed, const struct sample *sample)
{
    return printed->time == sample->time && printed->tid == sample->tid;
}

/* Both go in time order, but perf also prints the samples that we skip. */
static bool read_up_to(struct perf_subject *perf, const struct sample *sample, GError **error)
{
    while (perf->state == SCRIPT_SAMPLE && (!perf->pending || (perf->pending->time <= sample->time &&
                                                               !is_same_sample(perf->pending, sample))))
        perf->state = perf_script_next(perf->script, &perf->pending, error);
    return perf->state != SCRIPT_FAILED;
}

static const struct stack *collect(struct subject *subject, const struct sample *sample, unsigned flags,
                                   GError **error)
{
    struct perf_subject *perf = (struct perf_subject *)subject;

    (void)flags;
    if (perf->has_answer && perf->answered_index == sample->index)
        return &perf->stack;
    if (!perf->script)
        perf->script =
            perf_script_start(perf->path, input_perf_data(perf->input), input_symfs(perf->input), error);
    if (!perf->script || !read_up_to(perf, sample, error))
        return NULL;
    if (perf->state == SCRIPT_SAMPLE && is_same_sample(perf->pending, sample))
        answer(perf, sample, g_steal_pointer(&perf->pending));
    else
        answer_without_perf(perf);
    perf->has_answer = true;
    perf->answered_index = sample->index;
    return &perf->stack;
}

static void destroy(struct subject *subject)
{
    struct perf_subject *perf = (struct perf_subject *)subject;

    perf_script_destroy(perf->script);
    rows_destroy(perf->rows);
    g_free(perf->version);
    g_free(perf->path);
    g_free(perf);
}

struct subject *perf_subject_open(struct input *input, GError **error)
{
    static const struct subject_operations operations = {
        .describe = describe, .collect = collect, .destroy = destroy};
    const char *recording = input_perf_data(input);

    if (strcmp(recording, "-") == 0 || !g_file_test(recording, G_FILE_TEST_IS_REGULAR)) {
        set_error(error, "-u perf reads the recording a second time, so it needs a file and not a pipe");
        return NULL;
    }

    g_autofree char *path = tool_find("perf", "PERF", "linux-perf", error);
    g_autofree char *version = path ? program_output((const char *[]){path, "--version", NULL}, error) : NULL;

    if (!version)
        return NULL;

    struct perf_subject *perf = g_new0(struct perf_subject, 1);

    perf->base.operations = &operations;
    perf->path = g_steal_pointer(&path);
    perf->version = g_strstrip(
        g_strdup(version + (g_str_has_prefix(version, VERSION_PREFIX) ? strlen(VERSION_PREFIX) : 0)));
    perf->input = input;
    perf->state = SCRIPT_SAMPLE;
    perf->rows = rows_create();
    perf->traits.description =
        (struct unwinder_description){.name = "perf", .version = perf->version, .api = "perf script"};
    return &perf->base;
}
