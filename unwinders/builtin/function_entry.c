#include "unwinders/builtin/function_entry.h"

#include "unwinders/builtin/code_walk.h"

/* How far before a pc its function's prologue is looked for, and among how many places. */
#define ENTRY_REACH 4096
#define MAX_PLACES 128
/* A prologue that does not lead to the pc may be that of a shrink-wrapped part, with the entry before it. */
#define MAX_PROLOGUES 3

static bool row_from_entry(const struct unwindiff_space *space, const struct code_view *code, uint64_t entry,
                           uint64_t pc, struct row *row)
{
    return code_walk_from_entry(space, code, entry, pc, NO_REGISTER, row).ending != ENDING_NONE &&
           !row_loses_return_address(row);
}

bool row_from_symbol(const struct unwindiff_space *space, const struct code_view *code, uint64_t address,
                     uint64_t pc, struct row *row)
{
    const struct mapping *mapping = code->mapping;
    const struct arch *arch = space->arch;
    uint64_t entry;

    if (!mapping || !mapping->file->is_elf ||
        !elf_find_function(&mapping->file->image, arch->mode_bits, arch_word(arch, address - mapping->bias),
                           &entry))
        return false;
    entry = arch_word(arch, entry + mapping->bias);
    /* The symbol of a cold part looks like any other. Where a call pushes, only the code tells them apart. */
    if (space->roles.link == NO_REGISTER && !code_starts_frame(space, code, entry))
        return false;
    return row_from_entry(space, code, entry, pc + arch_mode_of(arch, entry), row);
}

/*
 * Lists the places up to an address at which a function could start: those that the instruction before need
 * not run into. `places` is a ring. Instructions of varying length fall into step soon after a wrong start.
 */
static size_t list_places(const struct code_view *code, uint64_t address, unsigned mode, uint64_t *places)
{
    uint64_t pc = address - code->start > ENTRY_REACH ? (address - ENTRY_REACH) & ~UINT64_C(3) : code->start;
    bool is_after_end = true;
    size_t count = 0;

    while (pc <= address) {
        struct instruction_effect effect;

        effect_make_blank(&effect);
        if (!code_read_effect(code, pc + mode, &effect)) {
            pc += effect.size ? effect.size : sizeof(uint32_t);
            is_after_end = true;
            continue;
        }
        if (effect.flow != FLOW_PADDING) {
            if (is_after_end)
                places[count++ % MAX_PLACES] = pc + mode;
            is_after_end = effect.flow != FLOW_NEXT && effect.flow != FLOW_BRANCH;
        }
        pc += effect.size;
    }
    return count;
}

bool row_from_prologue(const struct unwindiff_space *space, const struct code_view *code, uint64_t address,
                       uint64_t pc, struct row *row)
{
    uint64_t places[MAX_PLACES];
    size_t count = code->size ? list_places(code, address, arch_mode_of(space->arch, pc), places) : 0;

    for (size_t back = 1, prologues = 0; back <= count && back <= MAX_PLACES && prologues < MAX_PROLOGUES;
         back++) {
        uint64_t place = places[(count - back) % MAX_PLACES];

        if (!code_starts_frame(space, code, place))
            continue;
        if (row_from_entry(space, code, place, pc, row))
            return true;
        prologues++;
    }
    return false;
}
