#include "arch/debugger.h"

#define ARCHITECTURE(name, ...) extern const struct debugger debugger_##name;
#include "architectures.def"
#undef ARCHITECTURE

const struct debugger *arch_debugger(const struct arch *arch)
{
    static const struct debugger *const debuggers[] = {
#define ARCHITECTURE(name, ...) &debugger_##name,
#include "architectures.def"
#undef ARCHITECTURE
    };

    return debuggers[arch_index(arch)];
}
