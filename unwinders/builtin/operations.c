/* Uses libunwindiff through its public header alone, so the harness judges the library that users get. */
#include "unwinders/builtin/operations.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "unwinders/builtin/unwindiff.h"

struct process {
    struct unwindiff_space *space;
    bool lacks_memory;
    struct unwindiff_frame frames[MAX_FRAMES];
    struct unwindiff_registers *registers; /* MAX_FRAMES of them, once they have been asked for */
};

static void describe(const struct arch *arch, struct unwinder_description *description)
{
    (void)arch;
    *description = (struct unwinder_description){.name = "builtin",
                                                 .version = unwindiff_version(),
                                                 .api = "unwindiff_unwind",
                                                 .has_fast_path = true,
                                                 .tables = TABLES_DWARF | TABLES_EHABI | TABLES_SFRAME};
}

static void describe_strict(const struct arch *arch, struct unwinder_description *description)
{
    describe(arch, description);
    description->name = "builtin-strict";
}

static void describe_sframe(const struct arch *arch, struct unwinder_description *description)
{
    describe(arch, description);
    description->name = "sframe";
    description->tables = TABLES_SFRAME;
    description->unsupported = arch->sframe.number ? NULL : "SFrame is not defined for this architecture";
}

static void *prepare_process(const struct arch *arch, bool strict, unsigned tables)
{
    struct unwindiff_options options = {.size = sizeof options,
                                        .elf_machine = arch->elf_machine,
                                        .word_size = arch->word_size,
                                        .strict = strict,
                                        .tables = tables};
    struct process *process = malloc(sizeof *process);

    if (!process)
        return NULL;
    process->space = unwindiff_create(&options);
    process->lacks_memory = false;
    process->registers = NULL;
    if (process->space)
        return process;
    free(process);
    return NULL;
}

static void *prepare(const struct arch *arch)
{
    return prepare_process(arch, false, 0);
}

static void *prepare_strict(const struct arch *arch)
{
    return prepare_process(arch, true, 0);
}

static void *prepare_sframe(const struct arch *arch)
{
    return prepare_process(arch, true, UNWINDIFF_TABLES_SFRAME);
}

static void add_module(void *handle, const struct module_layout *module)
{
    static const enum unwindiff_mapping_kind kinds[] = {
        [MODULE_ELF] = UNWINDIFF_MAPPING_ELF,
        [MODULE_RAW] = UNWINDIFF_MAPPING_RAW,
        [MODULE_ANONYMOUS] = UNWINDIFF_MAPPING_ANONYMOUS,
        [MODULE_MISSING] = UNWINDIFF_MAPPING_MISSING,
    };
    struct process *process = handle;

    for (size_t i = 0; i < module->segment_count; i++) {
        const struct segment *segment = &module->segments[i];
        struct unwindiff_mapping mapping = {
            .size = sizeof mapping,
            .kind = kinds[module->kind],
            .start = segment->address,
            .end = segment->address + segment->size,
            .file_offset = segment->file_offset,
            .path = module->path,
            .debug_path = module->debug_path,
            .has_bias = true,
            .bias = module->bias,
        };

        if ((segment->flags & PF_X) && mapping.start < mapping.end)
            process->lacks_memory |= unwindiff_map(process->space, &mapping) != 0;
    }
}

static void flush(void *handle)
{
    struct process *process = handle;

    process->lacks_memory = unwindiff_unmap(process->space, 0, UINT64_MAX) != 0;
}

static void copy_frames(const struct unwindiff_stack *from, struct stack *to)
{
    static const enum frame_kind kinds[] = {
        [UNWINDIFF_KIND_INTERRUPTED] = FRAME_INTERRUPTED,
        [UNWINDIFF_KIND_RETURN] = FRAME_RETURN,
        [UNWINDIFF_KIND_TRAMPOLINE] = FRAME_TRAMPOLINE,
    };
    static const enum frame_method methods[] = {
        [UNWINDIFF_METHOD_SAMPLE] = METHOD_SAMPLE,
        [UNWINDIFF_METHOD_CFI] = METHOD_CFI,
        [UNWINDIFF_METHOD_EPILOGUE] = METHOD_EPILOGUE,
        [UNWINDIFF_METHOD_SIGNAL_FRAME] = METHOD_SIGNAL_FRAME,
        [UNWINDIFF_METHOD_PLT] = METHOD_PLT,
        [UNWINDIFF_METHOD_THUNK] = METHOD_THUNK,
        [UNWINDIFF_METHOD_CODE] = METHOD_CODE,
        [UNWINDIFF_METHOD_BAD_CALL] = METHOD_BAD_CALL,
        [UNWINDIFF_METHOD_FRAME_POINTER] = METHOD_FRAME_POINTER,
        [UNWINDIFF_METHOD_EHABI] = METHOD_EHABI,
        [UNWINDIFF_METHOD_SFRAME] = METHOD_SFRAME,
    };
    size_t count = from->count;

    for (size_t i = 0; i < count; i++) {
        const struct unwindiff_frame *found = &from->frames[i];
        struct frame *frame = &to->frames[i];

        frame->pc = found->pc;
        frame->sp = found->sp;
        frame->has_sp = found->has_sp;
        frame->kind = kinds[found->kind];
        frame->method = methods[found->method];
        frame->registers.known = 0;
    }
    for (size_t i = 0; from->registers && i < count; i++)
        for (uint64_t left = from->registers[i].known; left; left &= left - 1)
            registers_set(&to->frames[i].registers, __builtin_ctzll(left),
                          from->registers[i].value[__builtin_ctzll(left)]);
    to->count = count;
}

static void unwind(void *handle, const struct snapshot *snapshot, unsigned flags, struct stack *stack)
{
    struct process *process = handle;
    struct unwindiff_memory memory[MAX_MEMORY_RANGES];
    struct unwindiff_extra extras[MAX_EXTRA_VALUES];
    struct unwindiff_sample sample = {
        .size = sizeof sample,
        .known = snapshot->registers.known,
        .registers = snapshot->registers.value,
        .memory = memory,
        .memory_count = snapshot->range_count,
        .extras = extras,
        .extra_count = snapshot->extra_count,
    };
    struct unwindiff_stack found = {.size = sizeof found, .capacity = MAX_FRAMES, .frames = process->frames};

    if (flags & UNWIND_REGISTERS) {
        if (!process->registers)
            process->registers = malloc(MAX_FRAMES * sizeof *process->registers);
        found.registers = process->registers;
    }
    if (process->lacks_memory || ((flags & UNWIND_REGISTERS) && !found.registers)) {
        stack_stop(stack, unwindiff_stop_name(UNWINDIFF_STOP_OUT_OF_MEMORY), NULL);
        return;
    }
    for (size_t i = 0; i < snapshot->range_count; i++)
        memory[i] = (struct unwindiff_memory){snapshot->ranges[i].address, snapshot->ranges[i].size,
                                              snapshot->ranges[i].bytes};
    for (size_t i = 0; i < snapshot->extra_count; i++)
        extras[i] = (struct unwindiff_extra){snapshot->extras[i].name, snapshot->extras[i].value};

    enum unwindiff_stop stop = unwindiff_unwind(process->space, &sample, &found);

    copy_frames(&found, stack);
    if (stop == UNWINDIFF_STOP_ROOT)
        memcpy(stack->stop, STOP_ROOT, sizeof STOP_ROOT); /* the usual end, spared a call */
    else
        stack_stop(stack, unwindiff_stop_name(stop), found.detail);
}

static void finish(void *handle)
{
    struct process *process = handle;

    unwindiff_destroy(process->space);
    free(process->registers);
    free(process);
}

const struct unwinder_operations builtin_unwinder = {describe, prepare, add_module, flush, unwind, finish};
const struct unwinder_operations builtin_strict_unwinder = {describe_strict, prepare_strict, add_module,
                                                            flush,           unwind,         finish};
const struct unwinder_operations sframe_unwinder = {describe_sframe, prepare_sframe, add_module,
                                                    flush,           unwind,         finish};
