#include "harness/record/plugin/site.h"

void site_decode(struct site *site, const struct arch *arch, unsigned mode)
{
    struct instruction instruction = arch_execution(arch)->decode(site->code, mode);
    enum instruction_kind kind = instruction.kind;

    /* At the end of a page, QEMU 7 counts the first half of the next Thumb instruction as a part of this one.
     */
    if (arch->mode_bits && site->size_in_qemu)
        site->next = site->pc + instruction.size;
    site->kind = kind;
    site->link = instruction.link ? arch_register_by_name(arch, instruction.link)->number : NO_REGISTER;
    site->popped = instruction.popped;
    site->call_number = instruction.call_number;
    site->may_be_skipped = instruction_may_be_skipped(&instruction);
    site->is_plain = site->may_be_skipped || kind == INSTRUCTION_OTHER || kind == INSTRUCTION_BRANCH ||
                     kind == INSTRUCTION_LOAD_EXCLUSIVE || kind == INSTRUCTION_STORE_EXCLUSIVE;
    atomic_store_explicit(&site->is_decoded, true, memory_order_release);
}
