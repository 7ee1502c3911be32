#include "harness/check/subjects/perf.h"

#include "harness/check/subjects/perf_frames.h"
#include "harness/system/child.h"
#include "harness/system/message.h"
#include "harness/system/path.h"

#define VERSION_PREFIX "perf version "
/* From "unwind: target platform=arm64 is not supported". */
#define UNSUPPORTED_WORDS "unwind: target platform="

/* Whether perf finds a file that we have found. */
enum sight {
    SIGHT_NOT_KNOWN,
    SIGHT_SEEN,
    SIGHT_UNSEEN,
    SIGHT_REPORTED, /* unseen, and the user has been told */
};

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
    struct perf_frame_reader reader;
    GHashTable *sights; /* struct module_file to its enum sight */
    struct stack stack;
};

static const struct subject_traits *describe(struct subject *subject, const struct arch *arch, GError **error)
{
    (void)arch;
    (void)error;
    return &((struct perf_subject *)subject)->traits;
}

/* We look for files in more places than perf does. */
static bool is_out_of_perfs_sight(const struct perf_subject *perf, const struct module *module)
{
    const char *symfs = input_symfs(perf->input), *path = module->layout.path;

    if (module->layout.kind != MODULE_ELF || module->layout.name[0] != '/')
        return false;

    g_autofree char *named = g_build_filename(symfs ?: "/", module->layout.name, NULL);
    /* With --symfs, perf's build-ID cache is the one in that folder. */
    g_autofree char *cache = g_build_filename(symfs ?: "/", symfs ? ".debug" : NULL, NULL);
    g_autofree char *full_cache = g_canonicalize_filename(cache, NULL);

    return !path_is_same_file(path, named) &&
           !(g_str_has_suffix(path, "/elf") && path_below(path, full_cache));
}

static bool points_into(const struct sample *sample, const struct module *module)
{
    const struct memory_range *dump = &sample->snapshot.ranges[0];
    const struct arch *arch = sample->arch;
    uint64_t mask = 0, start = module->layout.start, size = module->layout.end - start;

    snapshot_extra(&sample->snapshot, EXTRA_PAUTH_MASK, &mask);
    for (size_t i = 0; i < arch->register_count; i++)
        if (arch_plain_address(arch, sample->snapshot.registers.value[arch->registers[i].number], mask) -
                start <
            size)
            return true;
    for (uint64_t place = 0; place + arch->word_size <= dump->size; place += arch->word_size)
        if (arch_plain_address(arch, arch_load_word(arch, dump->bytes + place), mask) - start < size)
            return true;
    return false;
}

/* perf may stop without printing the frame in a file that it lacks, so its own frames do not tell. */
static bool may_miss_file(struct perf_subject *perf, const struct sample *sample, const struct module *module)
{
    enum sight sight = GPOINTER_TO_INT(g_hash_table_lookup(perf->sights, module->file));

    if (sight == SIGHT_NOT_KNOWN) {
        sight = is_out_of_perfs_sight(perf, module) ? SIGHT_UNSEEN : SIGHT_SEEN;
        g_hash_table_insert(perf->sights, module->file, GINT_TO_POINTER(sight));
    }
    if (sight == SIGHT_SEEN || !points_into(sample, module))
        return false;
    if (sight == SIGHT_UNSEEN)
        message("warning: perf does not find %s, so it is not judged on stacks that may lead there; put the "
                "file at that path under --symfs",
                module->layout.name);
    g_hash_table_insert(perf->sights, module->file, GINT_TO_POINTER(SIGHT_REPORTED));
    return true;
}

static void leave_unasked(struct perf_subject *perf, const char *reason)
{
    stack_reset(&perf->stack, STACK_UNASKED);
    stack_stop(&perf->stack, "unasked", reason);
}

/* What perf does without a stack, or in a file that it never had, says nothing about its unwinder. */
static void withdraw_if_unfair(struct perf_subject *perf, const struct sample *sample)
{
    if (perf->stack.count == 0 && sample->snapshot.ranges[0].size == 0)
        leave_unasked(perf, "perf does not unwind a sample of whose stack the kernel could copy nothing");
    for (size_t i = 0; i < sample->space->modules->len; i++)
        if (may_miss_file(perf, sample, sample->space->modules->pdata[i]))
            leave_unasked(perf, "perf does not find a file that this stack may lead into");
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
    if (perf_frames_push(&perf->reader, sample, frames + kernel_count, count - kernel_count, &perf->stack))
        stack_stop(&perf->stack, STOP_UNSTATED, NULL);
    withdraw_if_unfair(perf, sample);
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
        leave_unasked(perf, "perf script did not print this sample");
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
    rows_destroy(perf->reader.rows);
    g_hash_table_unref(perf->sights);
    g_free(perf->version);
    g_free(perf->path);
    g_free(perf);
}

struct subject *perf_subject_open(struct input *input, GError **error)
{
    static const struct subject_operations operations = {
        .describe = describe, .collect = collect, .destroy = destroy};
    const char *recording = input_perf_data(input);

    if (strcmp(recording, "-") == 0 || !g_file_test(recording, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR)) {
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
    perf->reader.rows = rows_create();
    perf->sights = g_hash_table_new(NULL, NULL);
    perf->traits.description =
        (struct unwinder_description){.name = "perf", .version = perf->version, .api = "perf script"};
    return &perf->base;
}
