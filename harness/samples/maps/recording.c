#include "harness/samples/maps/recording.h"

#include "harness/samples/maps/file_table.h"
#include "harness/samples/maps/kernel.h"
#include "harness/samples/maps/machine.h"
#include "harness/samples/perf/reader.h"
#include "harness/system/message.h"

#define MAX_CHAIN_LENGTH (PERF_MAX_RECORD_SIZE / sizeof(uint64_t))
/* PERF_CONTEXT_USER_DEFERRED, which is newer than the oldest kernel headers that we build with. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct chain {
    size_t count;
    uint64_t frames[MAX_CHAIN_LENGTH];
};

struct recording {
    struct perf_reader *reader;
    const struct perf_header *header;
    struct file_table *files;
    struct processes processes;
    struct kernel kernel;
    GHashTable *lacking; /* the architectures that the user has been told about */
    uint64_t mapping_count, sample_count;
    uint64_t skipped_count, skipped_period;
    skipped_sample_visitor *visit_skipped;
    void *visitor_data;
    bool has_only_chains, accepts_chains, has_warned_of_deferral;
    bool has_peeked;
    const struct perf_record *next; /* if it has peeked; NULL at the end */
    struct sample sample;
    struct chain kernel_chain, user_chain;
};

struct recording *recording_open(const char *path, const struct recording_options *options, GError **error)
{
    if (options->symfs && !options->self_contained && !g_file_test(options->symfs, G_FILE_TEST_IS_DIR)) {
        set_error(error, "--symfs %s is not a folder", options->symfs);
        return NULL;
    }

    struct perf_reader *reader = perf_reader_open(path, error);

    if (!reader)
        return NULL;

    struct recording *recording = g_new0(struct recording, 1);

    recording->reader = reader;
    recording->header = perf_reader_header(reader);
    recording->files = file_table_create(path, recording->header, options);
    recording->lacking = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    recording->has_only_chains = !perf_header_has_user_stacks(recording->header);
    processes_init(&recording->processes);
    return recording;
}

bool recording_accept_chains(struct recording *recording)
{
    recording->accepts_chains = true;
    return recording->has_only_chains;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    processes_deinit(&recording->processes);
    kernel_deinit(&recording->kernel);
    g_hash_table_unref(recording->lacking);
    file_table_destroy(recording->files);
    perf_reader_close(recording->reader);
    g_free(recording);
}

static void add_mapping(struct recording *recording, const struct perf_record *record)
{
    const struct perf_mapped *mapped = &record->mapping;

    if (record->in_kernel) {
        kernel_note_mapping(&recording->kernel, recording->header, mapped);
        return;
    }

    struct process *process = processes_thread(&recording->processes, record->pid, record->tid)->process;
    struct mapping mapping = {
        .start = mapped->start,
        .end = mapped->start + mapped->size,
        .first_start = mapped->start,
        .first_size = mapped->size,
        /* For a mapping without a file, some kernels give its address here. */
        .first_file_offset =
            mapped->path[0] == '[' && mapped->file_offset == mapped->start ? 0 : mapped->file_offset,
        .birth = recording->mapping_count++,
        .is_executable = mapped->is_executable,
        .file = file_table_get(recording->files, record),
    };

    if (!mappings_add(process->mappings, &mapping))
        return;
    process->is_placed = false;
    if (!address_space_is_vacant(&process->space, mapping.start, mapping.end))
        process->unplaced_since = 0;
}

static void place(struct recording *recording, struct process *process, unsigned word_size)
{
    if (process->is_placed)
        return;
    file_table_resolve(recording->files, process, word_size);
    /* A JIT compiler may add a module between any two samples, so the thousands before it are left alone. */
    if (!process->unplaced_since ||
        !address_space_extend(&process->space,
                              place_modules(process->mappings, process->program, process->unplaced_since)))
        address_space_update(&process->space, place_modules(process->mappings, process->program, 0));
    process->unplaced_since = recording->mapping_count;
    process->is_placed = true;
}

static void warn_of_deferral(struct recording *recording)
{
    if (!recording->has_warned_of_deferral)
        message("warning: deferred call chains are not read, so some samples lack their user frames; record "
                "with a plain `--call-graph fp`");
    recording->has_warned_of_deferral = true;
}

/* Marks in the chain say whose frames follow. A guest's and a hypervisor's are left out. */
static void split_chain(struct recording *recording, const struct perf_record *record)
{
    struct chain *own = record->in_kernel ? &recording->kernel_chain : &recording->user_chain, *chain = own;

    recording->kernel_chain.count = recording->user_chain.count = 0;
    for (size_t i = 0; i < record->sample.chain_length; i++) {
        uint64_t entry = perf_word(record->sample.chain, i, recording->header->is_big_endian);

        if (entry == CONTEXT_USER_DEFERRED)
            warn_of_deferral(recording);
        if (entry == PERF_CONTEXT_KERNEL)
            chain = &recording->kernel_chain;
        else if (entry == PERF_CONTEXT_USER)
            chain = &recording->user_chain;
        else if (entry >= PERF_CONTEXT_MAX)
            chain = NULL;
        else if (chain)
            chain->frames[chain->count++] = entry;
    }
    if (own->count == 0 && record->sample.ip)
        own->frames[own->count++] = record->sample.ip;
}

/* False without the pc or the sp, which a mask given to --user-regs may leave out. */
static bool take_snapshot(const struct arch *arch, const struct perf_sample *sample, bool is_big_endian,
                          struct snapshot *snapshot)
{
    uint64_t mask = sample->event->attribute.sample_regs_user, by_bit[NOT_IN_PERF + 1] = {0};
    size_t count = 0;

    for (uint64_t left = mask; left; left &= left - 1)
        by_bit[__builtin_ctzll(left)] = perf_word(sample->registers, count++, is_big_endian);
    for (const struct arch_register *entry = arch->registers; entry < arch->registers + arch->register_count;
         entry++)
        if (mask >> entry->perf & 1)
            registers_set(&snapshot->registers, entry->number, arch_word(arch, by_bit[entry->perf]));
    /* The kernel gives zero for a register that the processor lacks. */
    for (const struct arch_extra *entry = arch->extras; entry && entry < arch->extras + arch->extra_count;
         entry++)
        if (by_bit[entry->perf])
            snapshot->extras[snapshot->extra_count++] =
                (struct extra_value){entry->name, by_bit[entry->perf]};

    unsigned sp = arch_sp(arch);
    uint64_t start = snapshot->registers.value[sp];

    snapshot->ranges[snapshot->range_count++] = (struct memory_range){
        .address = start,
        .size = MIN(sample->stack_size, arch_word(arch, UINT64_MAX) - start),
        .bytes = sample->stack ? sample->stack : (const uint8_t *)"",
    };
    return registers_has(&snapshot->registers, sp) && registers_has(&snapshot->registers, arch_pc(arch));
}

static void report_lacking(struct recording *recording, const struct process *process, unsigned word_size)
{
    char *description = machine_describe(recording->header, process->program, word_size);

    if (g_hash_table_add(recording->lacking, description))
        message(
            "warning: %s is not a supported architecture, so process %u (%s) and any like it are not unwound",
            description, process->pid, recording->sample.command);
}

static void describe_sample(struct recording *recording, const struct perf_record *record,
                            const struct thread *thread)
{
    split_chain(recording, record);
    recording->sample = (struct sample){
        .pid = record->pid,
        .tid = record->tid,
        .time = record->time,
        .period = record->sample.period,
        .command = thread->command,
        .event = record->sample.event->name,
        .space = &thread->process->space,
        .requested_stack_size = record->sample.event->attribute.sample_stack_user,
        .kernel_frame_count = recording->kernel_chain.count,
        .kernel_frames = recording->kernel_chain.frames,
        .recorded_frame_count = recording->user_chain.count,
        .recorded_frames = recording->user_chain.frames,
    };
}

static void skip_sample(struct recording *recording, struct process *process)
{
    recording->skipped_count++;
    recording->skipped_period += recording->sample.period;
    if (!recording->visit_skipped)
        return;
    if (recording->sample.recorded_frame_count)
        place(recording, process, 0);
    recording->visit_skipped(recording->visitor_data, &recording->sample);
}

/* False if the sample has no chain of the user's. */
static bool take_recorded_chain(struct recording *recording, struct process *process)
{
    if (!recording->sample.recorded_frame_count)
        return false;
    place(recording, process, 0);
    recording->sample.arch = process->program ? machine_process_arch(recording->header, process->program,
                                                                     process->program->word_size)
                                              : machine_arch(recording->header);
    return true;
}

/* Fills in the sample's space, architecture and snapshot. False if it lacks the pc or the sp. */
static bool take_user_state(struct recording *recording, struct process *process,
                            const struct perf_sample *recorded)
{
    struct sample *sample = &recording->sample;

    place(recording, process, recorded->word_size);
    sample->space = &process->space;
    sample->arch = machine_process_arch(recording->header, process->program, recorded->word_size);
    if (sample->arch)
        return take_snapshot(sample->arch, recorded, recording->header->is_big_endian, &sample->snapshot);
    report_lacking(recording, process, recorded->word_size);
    return true;
}

static bool take_user_part(struct recording *recording, struct process *process,
                           const struct perf_sample *recorded)
{
    if (recording->has_only_chains)
        return take_recorded_chain(recording, process);
    return recorded->word_size && take_user_state(recording, process, recorded);
}

/*
 * The kernel records an exec when the old program's memory has gone, but leaves the thread its old registers
 * until the new program is loaded. Such a sample has no stack, and its pc is in the old program.
 */
static bool is_within_exec(const struct sample *sample, const struct perf_record *record)
{
    if (!record->in_kernel || record->sample.stack_size || !sample->arch)
        return false;
    return !address_space_find(sample->space, sample->snapshot.range_count
                                                  ? sample->snapshot.registers.value[arch_pc(sample->arch)]
                                                  : sample->recorded_frames[0]);
}

/* False for a sample that is skipped. */
static bool take_sample(struct recording *recording, const struct perf_record *record)
{
    struct thread *thread = processes_thread(&recording->processes, record->pid, record->tid);

    describe_sample(recording, record, thread);

    bool has_user_state = take_user_part(recording, thread->process, &record->sample);

    if (has_user_state && thread->before_exec && is_within_exec(&recording->sample, record)) {
        describe_sample(recording, record, thread);
        has_user_state = take_user_part(recording, thread->before_exec, &record->sample);
    } else if (has_user_state) {
        processes_forget_exec(&recording->processes, thread);
    }
    if (has_user_state)
        recording->sample.index = recording->sample_count++;
    else
        skip_sample(recording, thread->process);
    return has_user_state;
}

static bool peek(struct recording *recording, GError **error)
{
    if (!recording->has_peeked)
        recording->has_peeked = perf_reader_next(recording->reader, &recording->next, error);
    return recording->has_peeked;
}

bool recording_next_if_steady(struct recording *recording, struct sample **sample, GError **error)
{
    *sample = NULL;
    while (!*sample) {
        if (!peek(recording, error))
            return false;

        const struct perf_record *record = recording->next;

        if (!record || record->kind != RECORD_SAMPLE ||
            !processes_are_ready_for(&recording->processes, record->pid, record->tid))
            break;
        recording->has_peeked = false;
        *sample = take_sample(recording, record) ? &recording->sample : NULL;
    }
    return true;
}

bool recording_next(struct recording *recording, struct sample **sample, GError **error)
{
    if (recording->has_only_chains && !recording->accepts_chains)
        return fail(error,
                    "%s has no stack dumps to unwind, only the kernel's call chains: print those with "
                    "`unwindiff unwind`, or record with `perf record --call-graph dwarf`",
                    perf_reader_name(recording->reader));
    for (*sample = NULL; !*sample;) {
        if (!peek(recording, error))
            return false;

        const struct perf_record *record = recording->next;

        if (!record)
            break;
        recording->has_peeked = false;
        if (record->kind == RECORD_MAPPING)
            add_mapping(recording, record);
        else if (record->kind == RECORD_COMMAND)
            processes_name(&recording->processes, record);
        else if (record->kind == RECORD_FORK)
            processes_fork(&recording->processes, record);
        else if (record->kind == RECORD_EXIT)
            processes_exit(&recording->processes, record);
        else if (record->kind == RECORD_SAMPLE && take_sample(recording, record))
            *sample = &recording->sample;
    }
    return true;
}

void recording_skipped(const struct recording *recording, uint64_t *count, uint64_t *period)
{
    *count = recording->skipped_count;
    *period = recording->skipped_period;
}

void recording_visit_skipped(struct recording *recording, skipped_sample_visitor *visit, void *data)
{
    recording->visit_skipped = visit;
    recording->visitor_data = data;
}

bool recording_kernel_symbol(struct recording *recording, uint64_t address, struct symbol *symbol)
{
    return kernel_symbol_at(&recording->kernel, recording->header, file_table_search(recording->files),
                            address, symbol);
}

bool recording_check_present_files(const struct recording *recording, GError **error)
{
    return file_table_check_present(recording->files, error);
}

void recording_warn_of_missing_files(const struct recording *recording)
{
    file_table_warn(recording->files);
}
