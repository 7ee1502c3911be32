#include "harness/check/judge/ending.h"

#include <gelf.h>

#include "harness/check/judge/go_runtime.h"

/* Start-up code without CFI makes its calls within this many bytes of the entry point. */
#define ENTRY_STUB_SIZE 96

static const struct module *module_of(const struct sample *sample, const struct frame *frame)
{
    return address_space_find(sample->space, frame_lookup_address(frame));
}

static bool is_in_entry_stub(const struct arch *arch, const struct module *module, const struct frame *frame,
                             bool has_row)
{
    Elf *elf = module ? module_elf(module) : NULL;
    GElf_Ehdr header;
    struct symbol symbol;

    /* The entry point of a library, or of a file from `perf inject --jit`, is an ordinary function. */
    if (!elf || !module_can_start_process(module) || !gelf_getehdr(elf, &header) || !header.e_entry)
        return false;

    uint64_t entry = arch_plain_address(arch, header.e_entry, 0) + module->layout.bias;

    if (module_symbol_at(module, frame_lookup_address(frame), &symbol) && symbol.start == entry)
        return true;
    return !has_row && frame_lookup_address(frame) - entry < ENTRY_STUB_SIZE;
}

/* Whatever an unwinder finds past a switch of stacks is likely to be left over from earlier calls. */
static bool find_ending_in_go(const struct sample *sample, const struct stack *answer, struct ending *ending)
{
    size_t count;

    if (go_boundary_at(sample, &answer->frames[answer->count - 1]) == GO_ROOT)
        return true;
    if (go_first_boundary(sample, answer, &count) != GO_SWITCH)
        return false;
    ending->cause = CAUSE_UNKNOWN;
    ending->module = module_of(sample, &answer->frames[count - 1]);
    ending->changes_stack = true;
    return true;
}

struct ending find_ending(struct rows *rows, unsigned tables, const struct sample *sample,
                          const struct stack *answer)
{
    const struct frame *last = &answer->frames[answer->count - 1];
    struct walk_setting setting = {
        .rows = rows, .tables = tables, .sample = sample, .reference = answer, .answer = answer};
    struct ending ending = {
        .module = module_of(sample, last),
        .dump_is_full = sample->snapshot.ranges[0].size >= sample->requested_stack_size,
    };
    struct walk walk;

    if (find_ending_in_go(sample, answer, &ending))
        return ending;
    walk_to(&walk, &setting, answer->count);

    const struct value *pc = &walk.registers[arch_pc(sample->arch)], *needed = walk_needed(&walk);

    if ((walk.row && walk.row->return_address.kind == RULE_UNDEFINED) ||
        is_in_entry_stub(sample->arch, ending.module, last,
                         walk.row && walk.row->kind != TABLES_FRAME_POINTER))
        return ending;
    if (!ending.module && answer->count > 1) {
        /* The last frame is not code, so the step before it went wrong. */
        ending.module = module_of(sample, last - 1);
        walk_to(&walk, &setting, answer->count - 1);
        ending.cause = pc->lost && pc->lost != CAUSE_BAD_CFI ? pc->lost : CAUSE_UNKNOWN;
    } else if (needed->lost) {
        ending.module = module_of(sample, &answer->frames[needed->lost_at]);
        ending.cause = needed->lost == CAUSE_BAD_CFI ? CAUSE_UNKNOWN : needed->lost;
    } else {
        ending.cause = address_space_find(sample->space, pc->bits) ? CAUSE_UNWINDER : CAUSE_UNKNOWN;
    }
    /* Code without CFI is no obstacle to an unwinder that follows frame pointers until the dump ends. */
    if (ending.dump_is_full && (ending.cause == CAUSE_JIT || ending.cause == CAUSE_NO_CFI) &&
        strcmp(answer->stop, cause_name(CAUSE_DUMP_LIMIT)) == 0)
        ending.cause = CAUSE_DUMP_LIMIT;
    return ending;
}
