#include "harness/commands/probe/context.h"

static bool frame_register(const struct probe_context *context, const struct arch_register *entry,
                           uint64_t *value)
{
    const struct frame *frame = &context->stack->frames[context->frame];
    const struct registers *registers =
        context->frame == 0 ? &context->sample->snapshot.registers : &frame->registers;

    if (entry->role == ROLE_PROGRAM_COUNTER) {
        *value = frame->pc;
        return true;
    }
    if (entry->role == ROLE_STACK_POINTER) {
        *value = frame->sp;
        return frame->has_sp;
    }
    /* Some unwinders pass a scratch register up unchanged, though the callee was free to overwrite it. */
    if (frame->kind != FRAME_INTERRUPTED &&
        !(arch_callee_saved(context->program->arch) & register_bit(entry->number)))
        return false;
    *value = registers->value[entry->number];
    return registers_has(registers, entry->number);
}

bool probe_register(const struct probe_context *context, uint64_t number, struct probe_term *term,
                    GError **error)
{
    const struct arch_register *entry = arch_register_by_dwarf(context->program->arch, number);

    if (!entry || context->program->arch->floats >> entry->number & 1)
        return probe_fail(error, context->sample ? PROBE_NOT_SAMPLED : PROBE_NOT_EXPRESSIBLE,
                          "it needs DWARF register %" PRIu64 ", which is not a general register", number);
    if (!context->sample) {
        *term = (struct probe_term){.base = BASE_REGISTER, .base_register = entry};
        return true;
    }
    *term = probe_constant(0);
    if (!frame_register(context, entry, &term->addend))
        return probe_fail(error, PROBE_NOT_SAMPLED, "it needs %s, which is not known in this frame",
                          entry->name);
    return true;
}

struct probe_term probe_relocate(const struct probe_context *context, uint64_t address)
{
    if (context->sample)
        return probe_constant(context->bias + address);
    return (struct probe_term){.base = BASE_LOAD_BIAS, .addend = address};
}

static bool read_memory(const struct probe_context *context, uint64_t address, void *into, unsigned size,
                        GError **error)
{
    const struct sample *sample = context->sample;

    if (snapshot_read(&sample->snapshot, address, into, size))
        return true;

    /* What the program can write is no longer what its file holds. */
    const struct module *module = address_space_find(sample->space, address);
    const struct segment *segment = module ? module_segment_at(module, address) : NULL;

    if (segment && !(segment->flags & PF_W) && module_read(module, address, into, size))
        return true;

    uint64_t below_sp = sample->snapshot.registers.value[arch_sp(sample->arch)] - address;

    if (below_sp > 0 && below_sp <= sample->arch->red_zone)
        return probe_fail(
            error, PROBE_NOT_SAMPLED,
            "0x%" PRIx64 " is below the stack pointer; `record --all-stacks` keeps the red zone", address);
    return probe_fail(error, PROBE_NOT_SAMPLED, "the sample does not hold the memory at 0x%" PRIx64, address);
}

bool probe_load(const struct probe_context *context, struct probe_term *term, unsigned size, GError **error)
{
    const struct arch *arch = context->program->arch;

    if (context->sample) {
        uint64_t address = arch_word(arch, term->addend);
        uint8_t bytes[sizeof term->addend];

        if (!read_memory(context, address, bytes, size, error))
            return false;
        term->addend = size ? load_unsigned(bytes, size, arch->is_big_endian) : 0;
        return true;
    }
    if (size != arch->word_size)
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE, "it is computed from part of a word in memory");
    if (term->load_count == PROBE_MAX_LOADS)
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE, "it is more than %d pointers away", PROBE_MAX_LOADS);
    term->load_offsets[term->load_count++] = term->addend;
    term->addend = 0;
    return true;
}
