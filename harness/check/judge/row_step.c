#include "harness/check/judge/row_step.h"

#include <elf.h>

/* A slot further below SP than this is on another stack. */
#define NEAR_BELOW_SP 4096

bool frame_value(const struct arch *arch, const struct stack *stack, size_t index, unsigned number,
                 uint64_t *bits)
{
    if (!stack || index >= stack->count)
        return false;

    const struct frame *frame = &stack->frames[index];

    if (number == arch_pc(arch)) {
        *bits = frame->pc;
        return true;
    }
    if (number == arch_sp(arch)) {
        *bits = frame->sp;
        return frame->has_sp;
    }
    if (!registers_has(&frame->registers, number) || frame->kind == FRAME_TRAMPOLINE)
        return false;
    *bits = frame->registers.value[number];
    return true;
}

static struct value read_register(void *data, uint64_t number)
{
    struct walk *walk = data;
    const struct sample *sample = walk->setting->sample;
    uint64_t bits;

    if (arch_register_by_number(sample->arch, number)) {
        /* No callee has to preserve such a register, so the fault is in the row that counts on it. */
        bool is_destroyed =
            walk->registers[number].is_undefined && !(arch_callee_saved(sample->arch) & register_bit(number));

        if (is_destroyed)
            return (struct value){.lost = CAUSE_BAD_CFI, .lost_at = walk->frame, .is_scratch = true};
        if (walk->registers[number].lost)
            walk->missed |= register_bit(number);
        return walk->registers[number];
    }
    for (size_t i = 0; i < sample->arch->extra_count; i++)
        if (arch_number_of_dwarf(sample->arch, sample->arch->extras[i].dwarf) == number &&
            snapshot_extra(&sample->snapshot, sample->arch->extras[i].name, &bits))
            return held(bits);
    return lost(CAUSE_DUMP_LIMIT, walk->frame);
}

static bool read_constant(const struct address_space *space, uint64_t address, void *into, size_t size)
{
    const struct module *module = address_space_find(space, address);
    const struct segment *segment = module ? module_segment_at(module, address) : NULL;

    return segment && !(segment->flags & PF_W) && module_read(module, address, into, size);
}

static struct value read_memory(void *data, uint64_t address, unsigned size)
{
    struct walk *walk = data;
    const struct sample *sample = walk->setting->sample;
    uint64_t below_sp = sample->snapshot.registers.value[arch_sp(sample->arch)] - address;
    struct value value =
        lost(below_sp && below_sp <= NEAR_BELOW_SP ? CAUSE_RED_ZONE : CAUSE_DUMP_LIMIT, walk->frame);
    uint8_t bytes[sizeof value.bits];

    if (snapshot_read(&sample->snapshot, address, bytes, size) ||
        read_constant(sample->space, address, bytes, size)) {
        value = held(load_unsigned(bytes, size, sample->arch->is_big_endian));
        value.is_unseen = below_sp > sample->arch->red_zone && below_sp <= BELOW_SP_REACH;
    }
    if (walk->slot_count < MAX_SLOTS)
        walk->slots[walk->slot_count++] = (struct slot){walk->rule_name, address, value};
    return value;
}

static struct value apply_rule(struct walk *walk, const struct evaluation *evaluation, const char *name,
                               uint64_t column, const struct rule *rule)
{
    struct value value = lost(CAUSE_BAD_CFI, walk->frame);

    walk->rule_name = name;
    switch (rule->kind) {
    case RULE_SAME:
    case RULE_SAME_OR_UNDEFINED:
        return read_register(walk, column);
    case RULE_DEFAULT_SP:
        value = evaluation->cfa;
        value.bits = arch_word(evaluation->arch, value.bits + rule->offset);
        return value;
    case RULE_REGISTER:
        return read_register(walk, rule->base);
    case RULE_VALUE:
        return evaluate(evaluation, rule);
    case RULE_ADDRESS:
        value = evaluate(evaluation, rule);
        return value.lost ? value : read_memory(walk, value.bits, evaluation->arch->word_size);
    case RULE_UNTRACKED:
        return (struct value){.lost = CAUSE_NO_CFI, .lost_at = walk->frame, .is_undefined = true};
    default:
        value.is_undefined = rule->kind == RULE_UNDEFINED;
        return value;
    }
}

uint64_t plain_address(const struct sample *sample, uint64_t address)
{
    const struct registers *registers = &sample->snapshot.registers;
    uint64_t mask;

    if (!sample->arch->signs_return_addresses)
        return arch_plain_address(sample->arch, address, 0);
    if (snapshot_extra(&sample->snapshot, EXTRA_PAUTH_MASK, &mask) && mask)
        return arch_plain_address(sample->arch, address, mask);

    /* The kernel puts the first stack at the top of the address space, and the libraries just under it. */
    uint64_t used = registers->value[arch_sp(sample->arch)];

    for (guint i = 0; i < sample->space->modules->len; i++)
        used |= ((const struct module *)sample->space->modules->pdata[i])->layout.end - 1;
    return arch_plain_address(sample->arch, address, ~(UINT64_MAX >> __builtin_clzll(used | 1)));
}

void apply_row(struct walk *walk, uint64_t bias, struct value *next)
{
    const struct sample *sample = walk->setting->sample;
    const struct arch *arch = sample->arch;
    const struct row *row = walk->row;
    struct evaluation evaluation = {
        .arch = arch,
        .bias = bias,
        .frame = walk->frame,
        .cfa = lost(CAUSE_BAD_CFI, walk->frame),
        .read_register = read_register,
        .read_memory = read_memory,
        .data = walk,
    };

    walk->slot_count = 0;
    walk->missed = 0;
    walk->cfa = evaluation.cfa = apply_rule(walk, &evaluation, "CFA", 0, &row->cfa);

    uint64_t missed = walk->missed;

    for (size_t i = 0; i < arch->register_count; i++) {
        const struct arch_register *entry = &arch->registers[i];
        struct value *value = &next[entry->number];

        if (entry->role == ROLE_PROGRAM_COUNTER) {
            walk->missed = 0;
            *value = apply_rule(walk, &evaluation, "ra", row->return_register, &row->return_address);
            missed |= walk->missed;
            value->bits = plain_address(sample, value->bits);
        } else {
            size_t slot_count = walk->slot_count;

            *value =
                apply_rule(walk, &evaluation, entry->name, entry->number, &row->registers[entry->number]);
            if (entry->number == row->return_register)
                walk->slot_count = slot_count; /* listed as "ra" */
        }
    }
    walk->missed = missed;
}
