#include "unwinders/builtin/step.h"

#include <elf.h>

#include "unwinders/builtin/arbiter.h"
#include "unwinders/builtin/expression.h"

/* A slot that an expression names counts as part of this stack only so far below SP. */
#define POPPED_REACH 320
/* Linux maps nothing below this. */
#define LOWEST_ADDRESS 4096

struct step {
    struct walk *walk;
    const struct plan *plan;
    const struct frame_state *callee;
    uint64_t cfa;
    bool has_cfa;
    enum unwindiff_method method;
};

static bool find_extra(const struct unwindiff_sample *sample, const char *name, uint64_t *value)
{
    for (size_t i = 0; i < sample->extra_count; i++) {
        if (strcmp(sample->extras[i].name, name) == 0) {
            *value = sample->extras[i].value;
            return true;
        }
    }
    return false;
}

uint64_t find_address_mask(const struct walk *walk)
{
    uint64_t code_bits;

    /* An authentication code lies above the address space, whatever its size, and so above all code. */
    if (!find_extra(walk->sample, "pauth_mask", &code_bits) || !code_bits)
        return walk->space->address_mask;
    return ~code_bits;
}

static const uint8_t *find_bytes(const struct unwindiff_sample *sample, uint64_t address, unsigned size)
{
    for (size_t i = 0; i < sample->memory_count; i++) {
        const struct unwindiff_memory *range = &sample->memory[i];

        if (range->size >= size && address - range->address <= range->size - size)
            return (const uint8_t *)range->bytes + (address - range->address);
    }
    return NULL;
}

/* A value may span two ranges that touch. */
__attribute__((noinline)) static bool read_across_ranges(struct walk *walk, uint64_t address, unsigned size,
                                                         uint64_t *value)
{
    uint8_t bytes[sizeof *value];

    *value = 0;
    for (unsigned i = 0; i < size; i++) {
        const uint8_t *byte = find_bytes(walk->sample, address + i, 1);

        if (!byte)
            return walk_fail(walk, UNWINDIFF_STOP_DUMP_LIMIT, "");
        bytes[i] = *byte;
    }
    *value = load_unsigned(bytes, size, walk->space->arch->is_big_endian);
    return true;
}

static inline bool read_sampled(struct walk *walk, uint64_t address, unsigned size, uint64_t *value)
{
    const uint8_t *bytes = find_bytes(walk->sample, address, size);

    if (!bytes)
        return read_across_ranges(walk, address, size, value);
    *value = load_unsigned(bytes, size, walk->space->arch->is_big_endian);
    return true;
}

bool walk_read_word(struct walk *walk, uint64_t address, uint64_t *value)
{
    if (walk->space->arch->word_size == 4)
        return read_sampled(walk, (uint32_t)address, 4, value);
    return read_sampled(walk, address, 8, value);
}

static uint64_t callee_sp(const struct step *step)
{
    unsigned sp = step->walk->space->roles.sp;

    return registers_has(&step->callee->registers, sp) ? step->callee->registers.value[sp] : 0;
}

/* An expression may also read constants from its own file. Writable data there would be stale. */
static bool read_memory(void *owner, uint64_t address, unsigned size, uint64_t *value)
{
    const struct step *step = owner;
    const struct elf_image *image = step->plan->section->image;
    struct elf_segment segment;

    if (read_sampled(step->walk, address, size, value))
        return true;
    if (address < callee_sp(step) && callee_sp(step) - address <= POPPED_REACH)
        return walk_fail(step->walk, UNWINDIFF_STOP_RED_ZONE, "");
    address -= step->plan->bias;
    if (!elf_segment_holding(image, address, &segment) || (segment.flags & PF_W))
        return false;

    struct cursor constant = elf_cursor_at(image, address, "");

    *value = cursor_unsigned(&constant, size);
    return cursor_ok(&constant);
}

static bool read_register(const struct step *step, uint64_t number, uint64_t *value)
{
    const struct arch *arch = step->walk->space->arch;

    if (registers_has(&step->callee->registers, number)) {
        *value = step->callee->registers.value[number];
        return true;
    }
    for (size_t i = 0; i < arch->extra_count; i++)
        if (arch_number_of_dwarf(arch, arch->extras[i].dwarf) == number &&
            find_extra(step->walk->sample, arch->extras[i].name, value))
            return true;
    return walk_fail(step->walk, UNWINDIFF_STOP_UNKNOWN_REGISTER, "");
}

static bool read_dwarf_register(void *owner, uint64_t dwarf, uint64_t *value)
{
    const struct step *step = owner;

    return read_register(step, arch_number_of_dwarf(step->walk->space->arch, dwarf), value);
}

static bool run_expression(struct step *step, const struct rule *rule, uint64_t *value)
{
    struct unwindiff_space *space = step->walk->space;
    struct cursor code = cfi_section_part(step->plan->section, rule->offset, rule->offset + rule->length);
    struct expression_context context = {
        .word_size = space->arch->word_size,
        .bias = step->plan->bias,
        .cfa = step->has_cfa ? &step->cfa : NULL,
        .budget = &step->walk->expression_budget,
        .read_register = read_dwarf_register,
        .read_memory = read_memory,
        .owner = step,
    };

    if (expression_evaluate(&code, &context, value))
        return true;
    if (cursor_ok(&code))
        return false;
    describe_fault(code, space->detail, sizeof space->detail);
    return walk_fail(step->walk, UNWINDIFF_STOP_MALFORMED_CFI, space->detail);
}

static bool is_below_sp(const struct step *step, const struct rule *rule, uint64_t address, uint64_t sp)
{
    if (step->callee->kind != UNWINDIFF_KIND_INTERRUPTED || address >= sp)
        return false;
    /* longjmp's rules point into a buffer that merely lies at a lower address than the stack. */
    return rule->kind == RULE_OFFSET ? step->cfa >= sp || sp - address <= POPPED_REACH
                                     : sp - address <= POPPED_REACH;
}

static bool read_slot(struct step *step, const struct rule *rule, uint64_t address, uint64_t *value)
{
    const struct unwindiff_space *space = step->walk->space;
    uint64_t sp = callee_sp(step);

    address = arch_word(space->arch, address);
    if (!is_below_sp(step, rule, address, sp))
        return walk_read_word(step->walk, address, value);
    /* Further down than the red zone, a signal frame may have overwritten the slot. */
    if (sp - address <= space->arch->red_zone && walk_read_word(step->walk, address, value))
        return true;
    if (step->has_cfa && step->plan->section &&
        arbiter_find_restoration(step->walk->space, step->callee->pc, rule, step->plan->deepest_offset) !=
            NOT_RESTORED) {
        step->method = UNWINDIFF_METHOD_EPILOGUE;
        return read_register(step, rule->column, value);
    }
    return walk_read_word(step->walk, address, value) || walk_fail(step->walk, UNWINDIFF_STOP_RED_ZONE, "");
}

/* Every rule reads the callee's registers, never those that other rules have restored. */
static bool run_rule(struct step *step, const struct rule *rule, uint64_t *value)
{
    uint64_t base = 0;

    switch ((enum rule_kind)rule->kind) {
    case RULE_OFFSET:
        return read_slot(step, rule, step->cfa + rule->offset, value);
    case RULE_VAL_OFFSET:
        *value = arch_word(step->walk->space->arch, step->cfa + rule->offset);
        return true;
    case RULE_SAME_VALUE:
        return read_register(step, rule->column, value);
    case RULE_REGISTER:
        if (!read_register(step, rule->base, &base))
            return false;
        *value = arch_word(step->walk->space->arch, base + rule->offset);
        return true;
    case RULE_AT_REGISTER:
        return read_register(step, rule->base, &base) && read_slot(step, rule, base + rule->offset, value);
    case RULE_EXPRESSION:
        return run_expression(step, rule, &base) && read_slot(step, rule, base, value);
    case RULE_VAL_EXPRESSION:
        return run_expression(step, rule, value);
    case RULE_UNDEFINED:
        break;
    }
    return walk_fail(step->walk, UNWINDIFF_STOP_UNKNOWN_REGISTER, "");
}

static bool find_return_address(struct step *step, uint64_t *address)
{
    const struct plan *plan = step->plan;
    const struct rule *rule = plan_rule(plan, plan->return_column);

    if (!rule && plan->return_column == step->walk->space->roles.pc)
        return walk_fail(step->walk, UNWINDIFF_STOP_UNKNOWN_REGISTER, "the return address has no rule");
    if (rule ? !run_rule(step, rule, address) : !read_register(step, plan->return_column, address))
        return false;
    if (plan->is_return_signed)
        *address &= walk_address_mask(step->walk);
    return true;
}

static bool restore_registers(struct step *step, struct registers *registers)
{
    const struct register_roles *roles = &step->walk->space->roles;
    const struct plan *plan = step->plan;

    *registers = step->callee->registers;
    if (plan->is_signal_frame || plan->method == UNWINDIFF_METHOD_CODE)
        registers->known &= roles->callee_saved | plan->untouched;
    registers->known &= ~register_bit(plan->return_column);
    registers_set(registers, roles->sp, step->cfa + plan->sp_from_cfa);
    for (const struct rule *rule = plan->rules; rule < plan->rules + plan->rule_count; rule++) {
        uint64_t value;

        /* "Undefined" and "same value" for SP are some producers' way to say nothing about it. */
        if (rule->column == plan->return_column ||
            (rule->column == roles->sp && rule->kind <= RULE_SAME_VALUE))
            continue;
        if (run_rule(step, rule, &value))
            registers_set(registers, rule->column, value);
        else if (rule->column == roles->sp)
            return false;
        else
            registers->known &= ~register_bit(rule->column);
    }
    return true;
}

uint64_t walk_plain_pc(struct walk *walk, uint64_t pc)
{
    pc = arch_plain_address(walk->space->arch, pc, 0);

    uint64_t plain = walk->space->arch->signs_return_addresses ? pc & walk_address_mask(walk) : pc;

    return plain != pc && space_mapping_at(walk->space, plain) ? plain : pc;
}

void frame_arrive(struct walk *walk, struct frame_state *frame, uint64_t pc, bool is_exact)
{
    if (is_exact)
        pc = walk_plain_pc(walk, pc);
    frame->pc = pc;
    frame->plan = space_plan(walk->space, pc, is_exact ? KEY_INTERRUPTED : KEY_RETURN);
    if (is_exact)
        frame->kind = UNWINDIFF_KIND_INTERRUPTED;
    else
        frame->kind = frame->plan->is_trampoline ? UNWINDIFF_KIND_TRAMPOLINE : UNWINDIFF_KIND_RETURN;
    registers_set(&frame->registers, walk->space->roles.pc, arch_plain_address(walk->space->arch, pc, 0));
}

/* A CFA far below SP may be on another stack, but not one that is SP less a constant. */
static bool has_impossible_cfa(const struct step *step)
{
    const struct plan *plan = step->plan;
    unsigned sp = step->walk->space->roles.sp;

    return plan->section && !plan->is_signal_frame && !plan_rule(plan, sp) &&
           (step->cfa < LOWEST_ADDRESS ||
            (plan->cfa.kind == RULE_REGISTER && plan->cfa.base == sp && plan->cfa.offset < 0));
}

bool step_by_plan(struct walk *walk, const struct plan *plan, const struct frame_state *callee,
                  struct frame_state *caller)
{
    struct step step = {.walk = walk, .plan = plan, .callee = callee, .method = plan->method};
    uint64_t return_address;

    if (!run_rule(&step, &plan->cfa, &step.cfa))
        return false;
    step.has_cfa = true;
    if (has_impossible_cfa(&step))
        return walk_fail(walk, UNWINDIFF_STOP_MALFORMED_CFI, "the CFA is not on the stack");
    if (!find_return_address(&step, &return_address) || !restore_registers(&step, &caller->registers))
        return false;
    caller->method = step.method;
    frame_arrive(walk, caller, return_address, plan->is_signal_frame);
    return true;
}
