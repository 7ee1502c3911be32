/*
 * Follows frame pointers, as Linux does for `perf record --call-graph fp`. Like the kernel it reads no file,
 * looks at no instruction, and reports return addresses alone.
 */
#include "unwinders/adapter.h"

/* Without a mask in the sample, an authentication code is taken to lie above the usual address space. */
#define USUAL_SIGNATURE_MASK (~UINT64_C(0) << 48)

static void describe(const struct arch *arch, struct unwinder_description *description)
{
    *description = (struct unwinder_description){
        .name = "fp",
        .version = "1",
        .api = "frame records",
        .unsupported =
            arch->frame_chain.holder ? NULL : "Linux follows no frame pointers on this architecture",
        .tables = TABLES_FRAME_POINTER};
}

/* The architecture is all the state there is. */
static void *prepare(const struct arch *arch)
{
    return (void *)arch;
}

static void add_module(void *space, const struct module_layout *module)
{
    (void)space, (void)module;
}

static void forget(void *space)
{
    (void)space;
}

/* Returns why it stopped. The end of a chain is no sure root, since any function may keep a zero there. */
static const char *follow_chain(const struct arch *arch, const struct snapshot *snapshot, uint64_t record,
                                struct stack *stack)
{
    const struct frame_chain *chain = &arch->frame_chain;
    uint64_t signature = arch->signs_return_addresses ? USUAL_SIGNATURE_MASK : 0, next, address;

    snapshot_extra(snapshot, EXTRA_PAUTH_MASK, &signature);
    for (; record; record = next) {
        if (!snapshot_read_word(snapshot, arch, record + chain->next_offset, &next))
            return "outside-stack";
        if (chain->is_back_chain && !next)
            break;
        if (!snapshot_read_word(snapshot, arch, (chain->is_back_chain ? next : record) + chain->return_offset,
                                &address))
            return "outside-stack";
        if (!address)
            break;
        if (!stack_push(stack, arch_plain_address(arch, address, signature), FRAME_RETURN,
                        METHOD_FRAME_POINTER))
            return NULL;
        if (next == record)
            return "loop";
    }
    return "end-of-chain";
}

static void unwind(void *space, const struct snapshot *snapshot, unsigned flags, struct stack *stack)
{
    const struct arch *arch = space;
    const struct registers *registers = &snapshot->registers;
    unsigned holder = arch_register_by_name(arch, arch->frame_chain.holder)->number;

    (void)flags;
    frame_set_sp(stack_push(stack, registers->value[arch_pc(arch)], FRAME_INTERRUPTED, METHOD_SAMPLE),
                 registers->value[arch_sp(arch)]);

    const char *stop = registers_has(registers, holder)
                           ? follow_chain(arch, snapshot, registers->value[holder], stack)
                           : "unknown-register";

    if (stop)
        stack_stop(stack, stop, NULL);
}

int main(void)
{
    static const struct unwinder_operations operations = {describe, prepare, add_module,
                                                          forget,   unwind,  forget};

    return adapter_main(&operations);
}
