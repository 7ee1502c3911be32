#include "harness/check/subjects/perf_frames.h"

#define NOWHERE UINT64_MAX

/* The search for the pc of one frame. Places are offsets in the stack dump. */
struct reading {
    struct perf_frame_reader *reader;
    const struct sample *sample;
    const struct frame *callee; /* NULL for the innermost frame */
    bool callee_is_trampoline;
    uint64_t from; /* the place after the callee's pc */
    /* The best so far. */
    bool is_found, is_trampoline;
    uint64_t pc, place;
};

static uint64_t sampled_pc(const struct sample *sample)
{
    return sample->snapshot.registers.value[arch_pc(sample->arch)];
}

/* The place just after the word from which perf may have had this pc. */
static uint64_t find_in_sample(const struct reading *reading, uint64_t pc)
{
    const struct snapshot *snapshot = &reading->sample->snapshot;
    const struct arch *arch = reading->sample->arch;
    const struct arch_register *link = arch_register_by_role(arch, ROLE_LINK);
    const struct memory_range *dump = &snapshot->ranges[0];
    uint64_t mask = 0;

    if (!reading->callee)
        return pc == sampled_pc(reading->sample) ? 0 : NOWHERE;
    snapshot_extra(snapshot, EXTRA_PAUTH_MASK, &mask);
    if (link && arch_plain_address(arch, snapshot->registers.value[link->number], mask) == pc)
        return reading->from;
    for (uint64_t place = reading->from; place + arch->word_size <= dump->size; place += arch->word_size)
        if (arch_plain_address(arch, arch_load_word(arch, dump->bytes + place), mask) == pc)
            return place + arch->word_size;
    return NOWHERE;
}

/* Of two pcs that the sample does not tell apart, the first stands. */
static void consider_pc(struct reading *reading, uint64_t pc, bool is_trampoline)
{
    uint64_t place = find_in_sample(reading, pc);

    if (reading->is_found && place >= reading->place)
        return;
    reading->is_found = true;
    reading->is_trampoline = is_trampoline;
    reading->pc = pc;
    reading->place = place;
}

/*
 * perf prints a return address minus one. Around a frame that the CFI marks as a signal frame, it depends on
 * the library behind perf, and on whether the next step succeeds. A trampoline's FDE starts a byte early.
 */
static void consider_address(struct reading *reading, uint64_t address)
{
    const struct sample *sample = reading->sample;
    const struct module *module = address_space_find(sample->space, address);
    const struct row *row = rows_find(reading->reader->rows, TABLES_DWARF, sample->arch, module, address);
    bool is_trampoline = row && row->is_signal_frame,
         is_exact = !reading->callee || reading->callee_is_trampoline;
    bool seems_lowered = !is_exact && (!is_trampoline || address == row->start + module->layout.bias);

    consider_pc(reading, address + seems_lowered, is_trampoline);
    if (reading->callee && (is_trampoline || reading->callee_is_trampoline))
        consider_pc(reading, address + !seems_lowered, is_trampoline);
}

/* perf calls the vDSO of a 32-bit process "[vdso32]". Of anonymous code, it takes only a memfd for a file. */
static bool is_named(const struct module *module, const struct script_frame *frame)
{
    if (module->layout.kind == MODULE_ANONYMOUS)
        return script_frame_is_under(frame, MEMFD_PREFIX);
    if (g_str_has_prefix(module->layout.name, "[vdso"))
        return script_frame_is_under(frame, "[vdso");
    return script_frame_is_in(frame, module->layout.name);
}

static bool holds(const struct module *module, uint64_t address)
{
    return address >= module->layout.start && address < module->layout.end;
}

static void consider_offset(struct reading *reading, const struct module *module, uint64_t offset,
                            bool in_code)
{
    for (size_t i = 0; i < module->layout.segment_count; i++) {
        const struct segment *segment = &module->layout.segments[i];
        uint64_t address =
            offset + (module->layout.kind == MODULE_ANONYMOUS ? module->offset_bias
                                                              : segment->address - segment->file_offset);

        if (address - segment->address < segment->size && in_code == !!(segment->flags & PF_X) &&
            holds(module, address))
            consider_address(reading, address);
    }
}

static void read_frame(struct reading *reading, const struct script_frame *frame)
{
    const GPtrArray *modules = reading->sample->space->modules;
    enum perf_numbers numbers = reading->reader->numbers;

    reading->is_found = false;
    /* Code comes first, where segments share a page of the file. */
    for (int in_code = 1; in_code >= 0 && numbers != NUMBERS_ARE_ADDRESSES; in_code--)
        /* A library that was closed and opened again is most likely where it was mapped last. */
        for (size_t i = modules->len; i > 0; i--)
            if (is_named(modules->pdata[i - 1], frame))
                consider_offset(reading, modules->pdata[i - 1], frame->number, in_code);
    if (!reading->is_found || numbers == NUMBERS_NOT_KNOWN)
        consider_address(reading, frame->number);
}

static void learn_numbers(struct perf_frame_reader *reader, const struct sample *sample,
                          const struct script_frame *innermost)
{
    const struct module *module = address_space_find(sample->space, sampled_pc(sample));

    if (module && module->layout.kind != MODULE_ANONYMOUS && is_named(module, innermost))
        reader->numbers =
            innermost->number == sampled_pc(sample) ? NUMBERS_ARE_ADDRESSES : NUMBERS_ARE_OFFSETS;
}

bool perf_frames_push(struct perf_frame_reader *reader, const struct sample *sample,
                      const struct script_frame *frames, size_t count, struct stack *stack)
{
    struct reading reading = {.reader = reader, .sample = sample};

    if (count)
        learn_numbers(reader, sample, frames);
    for (size_t i = 0; i < count; i++) {
        read_frame(&reading, &frames[i]);

        enum frame_kind kind = reading.is_trampoline ? FRAME_TRAMPOLINE : FRAME_RETURN;

        reading.callee =
            stack_push(stack, reading.pc, i == 0 || reading.callee_is_trampoline ? FRAME_INTERRUPTED : kind,
                       i ? METHOD_UNSTATED : METHOD_SAMPLE);
        if (!reading.callee)
            return false;
        reading.callee_is_trampoline = reading.is_trampoline;
        if (reading.place != NOWHERE)
            reading.from = reading.place;
    }
    return true;
}
