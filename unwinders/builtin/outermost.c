#include "unwinders/builtin/outermost.h"

#include <elf.h>

#define MAX_ENTRY_STUB_SIZE 256
#define MAX_THREAD_PROLOGUE_SIZE 32
#define MAX_THREAD_EPILOGUE_LENGTH 8

static bool goes_on(enum instruction_flow flow)
{
    return flow == FLOW_NEXT || flow == FLOW_PADDING || flow == FLOW_BRANCH || flow == FLOW_CALL;
}

/* The dynamic loader's entry calls its own code and then jumps to the program. */
static bool calls_and_never_returns(const struct code_view *code, uint64_t entry)
{
    struct instruction_effect effect;
    bool has_called = false;

    for (uint64_t pc = entry; pc - entry < MAX_ENTRY_STUB_SIZE && code_read_effect(code, pc, &effect);
         pc += effect.size) {
        has_called |= effect.flow == FLOW_CALL;
        if (!goes_on(effect.flow))
            return has_called && effect.flow == FLOW_INDIRECT_JUMP;
    }
    return false;
}

bool entry_starts_process(const struct code_view *code, const struct mapping *mapping)
{
    const struct elf_image *image = &mapping->file->image;
    struct elf_segment interpreter;
    uint64_t value;

    if (!image->entry)
        return false;
    if (image->type == ET_EXEC || elf_find_segment(image, PT_INTERP, &interpreter) ||
        (elf_find_dynamic(image, DT_FLAGS_1, &value) && (value & DF_1_PIE)))
        return true;
    /* The vDSO, and a library from an old linker, have an ordinary function as their entry point. */
    return !elf_find_dynamic(image, DT_NEEDED, &value) &&
           calls_and_never_returns(code, image->entry + mapping->bias);
}

bool is_in_entry_stub(const struct code_view *code, const struct mapping *mapping, uint64_t address)
{
    uint64_t pc = mapping->file->image.entry + mapping->bias;
    uint64_t callee = 0;
    struct instruction_effect effect;

    address += arch_mode_of(code->arch, pc);
    if (address - pc >= MAX_ENTRY_STUB_SIZE || !entry_starts_process(code, mapping))
        return false;
    /* A stub may end with a call that does not return. Then padding or its callee tends to come next. */
    while (pc != callee && code_read_effect(code, pc, &effect)) {
        if (address - pc < effect.size)
            return true;
        if (!goes_on(effect.flow) || (callee && effect.flow == FLOW_PADDING))
            return false;
        if (effect.flow == FLOW_CALL)
            callee = pc + effect.displacement;
        pc += effect.size;
    }
    return false;
}

bool looks_like_thread_start(const struct code_view *code, uint64_t return_address)
{
    struct instruction_effect effect;
    uint64_t pc = return_address;

    if (!code_pattern_near(code, code->frames->record.clear, return_address, MAX_THREAD_PROLOGUE_SIZE))
        return false;
    for (int count = 0; count < MAX_THREAD_EPILOGUE_LENGTH && code_read_effect(code, pc, &effect); count++) {
        if (effect.flow != FLOW_NEXT)
            return count > 0 && effect.flow == FLOW_DEAD_END;
        pc += effect.size;
    }
    return false;
}

bool looks_like_goroutine_exit(const struct code_view *code, uint64_t start, uint64_t return_address)
{
    static const enum instruction_flow flows[] = {FLOW_PADDING, FLOW_CALL, FLOW_PADDING};
    struct instruction_effect effect;
    uint64_t pc = start;

    for (size_t i = 0; i < sizeof flows / sizeof flows[0]; i++, pc += effect.size)
        if (!code_read_effect(code, pc, &effect) || effect.flow != flows[i] ||
            (flows[i] == FLOW_CALL && pc != return_address))
            return false;
    return code_function_ends_at(code, pc);
}
