#include "arch/execution.h"

#include <stdio.h>

#define ARCHITECTURE(name, ...) extern const struct arch_execution execution_##name;
#include "architectures.def"
#undef ARCHITECTURE

const struct arch_execution *arch_execution(const struct arch *arch)
{
    static const struct arch_execution *const tables[] = {
#define ARCHITECTURE(name, ...) &execution_##name,
#include "architectures.def"
#undef ARCHITECTURE
    };

    return tables[arch_index(arch)];
}

struct register_list arch_register_list(const struct arch *arch, const char *names)
{
    struct register_list list = {0};
    char name[16];
    int length;

    while (list.count < MAX_LISTED_REGISTERS && sscanf(names, "%15s%n", name, &length) == 1) {
        const struct arch_register *entry = arch_register_by_name(arch, name);

        list.numbers[list.count++] = entry ? entry->number : NO_REGISTER;
        names += length;
    }
    return list;
}

enum system_call_role arch_system_call_role(const struct arch *arch, uint64_t number)
{
    const struct system_call *call = arch_execution(arch)->system_calls;

    while (call->role != CALL_OTHER && call->number != number)
        call++;
    return call->role;
}

unsigned arch_system_call_number(const struct arch *arch, enum system_call_role role)
{
    const struct system_call *call = arch_execution(arch)->system_calls;

    while (call->role != CALL_OTHER && call->role != role)
        call++;
    return call->number;
}
