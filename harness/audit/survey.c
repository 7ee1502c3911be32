#include "harness/audit/survey.h"

/* RISC-V reaches a far function in two instructions, the first of which leaves a constant in a register. */
struct last_constant {
    unsigned target;
    uint64_t value;
};

static bool is_constant(const struct effect *effect)
{
    return effect->base == NO_REGISTER && effect->index == NO_REGISTER;
}

/* Where a call or a jump goes, or the slot that holds that address; 0 if the instructions do not show it. */
static uint64_t destination_of(const struct binary *binary, const struct meaning *meaning,
                               struct last_constant last)
{
    const struct effect *effect = meaning->effects;

    if (meaning->through == NO_REGISTER)
        return meaning->destination;
    if (meaning->effect_count == 1 && effect->kind == EFFECT_SUM && effect->base == last.target)
        return last.value + effect->offset;
    return meaning->effect_count == 1 && is_constant(effect) ? arch_word(binary->arch, effect->offset) : 0;
}

static void note_transfer(const struct binary *binary, struct region *region, const struct meaning *meaning,
                          uint64_t next, uint64_t destination)
{
    const struct code *code = meaning->control == CONTROL_CALL ? binary_code_at(binary, destination) : NULL;
    bool is_to_millicode = binary->other_link != NO_REGISTER && meaning->link == binary->other_link;

    if (code && destination != next)
        *code_mark(code, destination) |= MARK_CALLED | (is_to_millicode ? MARK_MILLICODE : 0);
    if (meaning->control == CONTROL_RETURN) {
        region->returns = true;
        region->pops = meaning->pops;
    } else if (meaning->control != CONTROL_CALL) {
        region->leaves |= destination < region->start || destination >= region->end;
    }
}

static void survey_region(struct binary *binary, struct region *region)
{
    struct last_constant last = {UNTRACKED, 0};
    enum control last_control = CONTROL_NEXT;
    uint64_t destination = 0;
    struct meaning meaning;

    for (uint64_t address = region->start; address < region->end; address += meaning.size) {
        const struct effect *effect = meaning.effects;

        binary_decode(binary, region->code, address, region->end, &meaning);
        *code_mark(region->code, address) |= MARK_INSTRUCTION | (meaning.is_padding ? MARK_PADDING : 0);
        if (meaning.is_padding)
            continue;
        last_control = meaning.control;
        region->leaves |= meaning.control == CONTROL_UNKNOWN;
        region->written |= meaning.control == CONTROL_CALL || meaning.control == CONTROL_SYSTEM_CALL
                               ? UINT64_MAX
                               : meaning.changed;
        if (meaning.control >= CONTROL_BRANCH && meaning.control <= CONTROL_RETURN) {
            destination = destination_of(binary, &meaning, last);
            note_transfer(binary, region, &meaning, address + meaning.size, destination);
        }
        last.target = UNTRACKED;
        if (meaning.effect_count == 1 && effect->kind == EFFECT_SUM && is_constant(effect))
            last = (struct last_constant){effect->target, effect->offset};
    }
    region->leaves |= last_control == CONTROL_NEXT || last_control == CONTROL_BRANCH;
    /* A compiler ends a function with a call only if it knows that the call does not return. */
    if (last_control == CONTROL_CALL && destination && region->entry)
        g_hash_table_add(binary->dead_ends, GSIZE_TO_POINTER(destination));
}

void survey_binary(struct binary *binary)
{
    guint next = 0;

    for (guint i = 0; i < binary->codes->len; i++) {
        struct code *code = &g_array_index(binary->codes, struct code, i);
        struct region gap = {.start = code->start, .code = code};

        for (;
             next < binary->regions->len && g_array_index(binary->regions, struct region, next).code == code;
             next++) {
            struct region *region = &g_array_index(binary->regions, struct region, next);

            gap.end = region->start;
            survey_region(binary, &gap);
            survey_region(binary, region);
            gap.start = region->end;
        }
        gap.end = code->start + code->size;
        survey_region(binary, &gap);
    }
}
