#include "harness/check/judge/go_runtime.h"

#include "harness/check/judge/walk.h"
#include "harness/samples/maps/address_space.h"

/* cgocallback is not among them: it makes frames on the goroutine's stack that its CFI fits. */
static const struct {
    const char *name;
    enum go_boundary if_interrupted, if_calling;
} functions[] = {
    {"runtime.goexit", GO_ROOT, GO_ROOT},          {"runtime.rt0_go", GO_ROOT, GO_ROOT},
    {"runtime.clone", GO_SWITCH, GO_ROOT}, /* only the new thread makes calls */
    {"runtime.morestack", GO_SWITCH, GO_SWITCH},   {"runtime.mcall", GO_SWITCH, GO_SWITCH},
    {"runtime.systemstack", GO_SWITCH, GO_SWITCH}, {"runtime.asmcgocall", GO_SWITCH, GO_SWITCH},
    {"runtime.nanotime1", GO_SWITCH, GO_SWITCH},   {"runtime.walltime", GO_SWITCH, GO_SWITCH},
    {"gogo", GO_SWITCH, GO_NO_BOUNDARY},
};

enum go_boundary go_boundary_at(const struct sample *sample, const struct frame *frame)
{
    uint64_t address = frame_lookup_address(frame);
    const struct module *module = address_space_find(sample->space, address);
    struct symbol symbol;

    if (!module || !module_symbol_at(module, address, &symbol))
        return GO_NO_BOUNDARY;
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        const char *suffix =
            g_str_has_prefix(symbol.name, functions[i].name) ? symbol.name + strlen(functions[i].name) : NULL;

        if (suffix && (!*suffix || g_str_equal(suffix, ".abi0")))
            return frame->kind == FRAME_INTERRUPTED ? functions[i].if_interrupted : functions[i].if_calling;
    }
    return GO_NO_BOUNDARY;
}

enum go_boundary go_first_boundary(const struct sample *sample, const struct stack *stack, size_t *count)
{
    enum go_boundary boundary = GO_NO_BOUNDARY;

    for (*count = 0; *count < stack->count && !boundary; ++*count)
        boundary = go_boundary_at(sample, &stack->frames[*count]);
    return boundary;
}
