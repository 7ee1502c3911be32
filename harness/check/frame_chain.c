#include "harness/check/frame_chain.h"

#include "harness/check/judge/walk.h"

/* The default of kernel.perf_event_max_stack. */
#define MAX_CHAIN_LENGTH 127
/* One return address may be a stale one, which a register happens to point at. */
#define CONVINCING_LINKS 2

/* Moves `pointer` on to the caller's, unless the dump lacks the record. */
static bool read_link(const struct sample *sample, uint64_t *pointer, uint64_t *pc)
{
    const struct arch *arch = sample->arch;
    const struct frame_chain *chain = &arch->frame_chain;
    uint64_t next, mask = 0;

    if (!snapshot_read_word(&sample->snapshot, arch, *pointer + chain->next_offset, &next) ||
        !snapshot_read_word(&sample->snapshot, arch,
                            (chain->is_back_chain ? next : *pointer) + chain->return_offset, pc))
        return false;
    snapshot_extra(&sample->snapshot, EXTRA_PAUTH_MASK, &mask);
    *pc = arch_plain_address(arch, *pc, mask);
    *pointer = next;
    return true;
}

bool frame_chain_goes_further(const struct sample *sample, const struct stack *answer, size_t count,
                              bool may_change_stack)
{
    const struct arch *arch = sample->arch;
    const struct arch_register *holder =
        arch->frame_chain.holder ? arch_register_by_name(arch, arch->frame_chain.holder) : NULL;
    size_t matched = 0, beyond = 0, next_frame = 1;

    if (!holder)
        return false;

    uint64_t pointer = sample->snapshot.registers.value[holder->number], pc;

    while (beyond < CONVINCING_LINKS && read_link(sample, &pointer, &pc)) {
        size_t found = next_frame;

        if (!address_space_find(sample->space, pc - 1) || matched + beyond + 1 == MAX_CHAIN_LENGTH)
            return false;
        while (found < count && answer->frames[found].pc != pc)
            found++;
        beyond += found == count;
        matched += found < count;
        next_frame = found < count ? found + 1 : next_frame;
    }
    /* The chain misses the caller of a function that keeps no record. */
    if (2 * (matched + 1) < count)
        return false;
    if (beyond == CONVINCING_LINKS)
        return true;

    bool is_up_the_stack = pointer - sample->snapshot.ranges[0].address < MAX_FRAME_SIZE;

    return matched + beyond >= CONVINCING_LINKS && (beyond || next_frame + 1 >= count) && pointer &&
           pointer % arch->word_size == 0 && (is_up_the_stack || may_change_stack);
}
