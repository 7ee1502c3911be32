#include "arch/frames.h"

#define ARCHITECTURE(name, ...) extern const struct arch_frames frames_##name;
#include "architectures.def"
#undef ARCHITECTURE

const struct arch_frames *arch_frames(const struct arch *arch)
{
    static const struct arch_frames *const tables[] = {
#define ARCHITECTURE(name, ...) &frames_##name,
#include "architectures.def"
#undef ARCHITECTURE
    };

    return tables[arch_index(arch)];
}
