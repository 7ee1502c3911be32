#include "arch/assembly.h"

#define ARCHITECTURE(name, ...) extern const struct assembly assembly_##name;
#include "architectures.def"
#undef ARCHITECTURE

const struct assembly *arch_assembly(const struct arch *arch)
{
    static const struct assembly *const assemblies[] = {
#define ARCHITECTURE(name, ...) &assembly_##name,
#include "architectures.def"
#undef ARCHITECTURE
    };

    return assemblies[arch_index(arch)];
}
