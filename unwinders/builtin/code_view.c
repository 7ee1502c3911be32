#include "unwinders/builtin/code_view.h"

struct code_view code_view_of(const struct unwindiff_space *space, const struct mapping *mapping)
{
    struct code_view code = {.arch = space->arch, .frames = space->frames};

    if (!mapping || !mapping->file || mapping->file->state != FILE_OPEN ||
        mapping->file_offset >= mapping->file->mapped.size)
        return code;

    uint64_t in_file = mapping->file->mapped.size - mapping->file_offset;

    code.mapping = mapping;
    code.start = mapping->start;
    code.size = mapping->end - mapping->start < in_file ? mapping->end - mapping->start : in_file;
    code.bytes = mapping->file->mapped.bytes + mapping->file_offset;
    return code;
}

static size_t bytes_from(const struct code_view *code, uint64_t address)
{
    return address - code->start < code->size ? code->size - (address - code->start) : 0;
}

unsigned code_mode_at(const struct code_view *code, uint64_t pc)
{
    uint8_t window[2 * INSTRUCTION_WINDOW] = {0};
    uint64_t start;

    if (!code->frames->guess_mode || !code->size)
        return 0;
    if (code->mapping->file->is_elf &&
        elf_find_function(&code->mapping->file->image, code->arch->mode_bits,
                          arch_word(code->arch, pc - code->mapping->bias), &start))
        return arch_mode_of(code->arch, start);
    for (uint64_t i = 0, address = pc - INSTRUCTION_WINDOW; i < sizeof window; i++, address++)
        if (bytes_from(code, address))
            window[i] = code->bytes[address - code->start];
    return code->frames->guess_mode(window + INSTRUCTION_WINDOW, pc);
}

bool code_read_effect(const struct code_view *code, uint64_t address, struct instruction_effect *effect)
{
    uint64_t plain = arch_plain_address(code->arch, address, 0);
    size_t available = bytes_from(code, plain);
    uint8_t window[INSTRUCTION_WINDOW];

    if (!code->frames->read_instruction || !available)
        return false;
    const uint8_t *bytes = code->bytes + (plain - code->start);

    if (available < sizeof window)
        bytes = memcpy(memset(window, 0, sizeof window), bytes, available);
    effect_make_blank(effect);
    return code->frames->read_instruction(bytes, address, effect) && effect->size <= available;
}

bool code_function_ends_at(const struct code_view *code, uint64_t address)
{
    struct object_file *file = code->mapping ? code->mapping->file : NULL;
    struct fde fde = {0};
    struct cursor damage;

    if (!file || !file->is_elf)
        return false;
    address = arch_word(code->arch, arch_plain_address(code->arch, address, 0) - code->mapping->bias);
    /* Hand-written code may change FDEs within a function, but hardly right after a call. */
    if (object_file_find_fde(file, address - 1, &fde, &damage) == CFI_FOUND)
        return !fde_covers(&fde, address);
    return object_file_find_fde(file, address, &fde, &damage) == CFI_FOUND ||
           elf_has_function_boundary(&file->image, code->arch->mode_bits, address);
}

static inline bool pattern_at(const struct code_view *code, const struct code_pattern *pattern,
                              uint64_t address)
{
    size_t available = bytes_from(code, address);
    uint64_t bytes = 0;

    if (available < pattern->size)
        return false;
    if (available >= sizeof bytes)
        memcpy(&bytes, code->bytes + (address - code->start), sizeof bytes);
    else
        memcpy(&bytes, code->bytes + (address - code->start), available);
    return (bytes & pattern->mask) == (pattern->value & pattern->mask);
}

const struct code_pattern *code_pattern_before(const struct code_view *code, const struct code_pattern *list,
                                               uint64_t address)
{
    for (const struct code_pattern *pattern = list; pattern && pattern->size; pattern++)
        if (pattern_at(code, pattern, address - pattern->size))
            return pattern;
    return NULL;
}

uint64_t code_call_target(const struct code_view *code, uint64_t return_address)
{
    unsigned mode = arch_mode_of(code->arch, return_address);
    const struct code_pattern *call =
        code_pattern_before(code, code->frames->calls[mode], return_address - mode);
    struct instruction_effect effect;

    if (!call || !code_read_effect(code, return_address - call->size, &effect) || effect.flow != FLOW_CALL ||
        !effect.displacement)
        return 0;
    return arch_word(code->arch, return_address - call->size + effect.displacement);
}

/* Looks at the addresses from `start` up to and including `last`, which are inside the code. */
static bool pattern_between(const struct code_view *code, const struct code_pattern *pattern, uint64_t start,
                            uint64_t last)
{
    for (uint64_t address = start; address <= last; address++) {
        /* Most patterns fix their first byte, and memchr() gets to the next candidate much sooner. */
        if ((uint8_t)pattern->mask == UINT8_MAX) {
            const uint8_t *found =
                memchr(code->bytes + (address - code->start), (uint8_t)pattern->value, last - address + 1);

            if (!found)
                return false;
            address = code->start + (found - code->bytes);
        }
        if (pattern_at(code, pattern, address))
            return true;
    }
    return false;
}

bool code_pattern_near(const struct code_view *code, const struct code_pattern *list, uint64_t address,
                       unsigned reach)
{
    uint64_t behind = address - code->start;

    for (const struct code_pattern *pattern = list; behind <= code->size && pattern && pattern->size;
         pattern++) {
        uint64_t last = address - pattern->size;

        if (behind >= pattern->size &&
            pattern_between(code, pattern, last - code->start > reach ? last - reach : code->start, last))
            return true;
    }
    return false;
}

static bool shape_at(const struct code_view *code, const struct code_shape *shape, uint64_t address)
{
    for (const struct code_pattern *pattern = shape->code; pattern->size; pattern++) {
        if (!pattern_at(code, pattern, address))
            return false;
        address += pattern->size;
    }
    return true;
}

bool code_starts_trampoline(const struct code_view *code, uint64_t address, struct shape_match *match)
{
    for (const struct code_shape *shape = code->frames->shapes; shape && shape->kind != SHAPE_END; shape++) {
        if (shape->kind == SHAPE_SIGNAL && shape_at(code, shape, address)) {
            *match = (struct shape_match){shape, true, shape->code->pushed};
            return true;
        }
    }
    return false;
}

bool code_match_shape(const struct code_view *code, uint64_t address, bool is_signal,
                      struct shape_match *match)
{
    address = arch_plain_address(code->arch, address, 0);
    for (const struct code_shape *shape = code->frames->shapes; shape && shape->kind != SHAPE_END; shape++) {
        uint64_t start = address;

        if ((shape->kind == SHAPE_SIGNAL) != is_signal)
            continue;
        for (const struct code_pattern *pattern = shape->code; pattern->size; pattern++) {
            if (shape_at(code, shape, start)) {
                *match = (struct shape_match){shape, start == address, pattern->pushed};
                return true;
            }
            start -= pattern->size;
        }
    }
    return false;
}
