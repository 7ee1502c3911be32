#include "unwinders/builtin/space.h"

int unwindiff_register_named(const struct unwindiff_space *space, const char *name)
{
    const struct arch_register *found = arch_register_by_name(space->arch, name);

    if (strcmp(name, "pc") == 0)
        found = arch_register_by_role(space->arch, ROLE_PROGRAM_COUNTER);
    else if (strcmp(name, "sp") == 0)
        found = arch_register_by_role(space->arch, ROLE_STACK_POINTER);
    else if (strcmp(name, "fp") == 0)
        found = arch_register_by_role(space->arch, ROLE_FRAME_POINTER);
    return found ? (int)found->number : -1;
}

int unwindiff_register_from_perf(const struct unwindiff_space *space, unsigned bit)
{
    for (size_t i = 0; i < space->arch->register_count; i++)
        if (space->arch->registers[i].perf == bit && bit != NOT_IN_PERF)
            return space->arch->registers[i].number;
    return -1;
}

int unwindiff_register_from_dwarf(const struct unwindiff_space *space, unsigned column)
{
    const struct arch_register *found = arch_register_by_dwarf(space->arch, column);

    return found ? (int)found->number : -1;
}

const char *unwindiff_stop_name(enum unwindiff_stop stop)
{
    static const char *const names[] = {
        [UNWINDIFF_STOP_ROOT] = "root",
        [UNWINDIFF_STOP_DUMP_LIMIT] = "dump-limit",
        [UNWINDIFF_STOP_RED_ZONE] = "red-zone",
        [UNWINDIFF_STOP_UNKNOWN_REGISTER] = "unknown-register",
        [UNWINDIFF_STOP_NO_CFI] = "no-cfi",
        [UNWINDIFF_STOP_JIT] = "jit",
        [UNWINDIFF_STOP_MISSING_MODULE] = "missing-module",
        [UNWINDIFF_STOP_MALFORMED_ELF] = "malformed-elf",
        [UNWINDIFF_STOP_MALFORMED_CFI] = "malformed-cfi",
        [UNWINDIFF_STOP_NOT_CODE] = "not-code",
        [UNWINDIFF_STOP_LOOP] = "loop",
        [UNWINDIFF_STOP_FRAME_LIMIT] = "frame-limit",
        [UNWINDIFF_STOP_OUT_OF_MEMORY] = "out-of-memory",
        [UNWINDIFF_STOP_INVALID_ARGUMENT] = "invalid-argument",
    };

    return (size_t)stop < sizeof names / sizeof names[0] ? names[stop] : "unknown";
}

const char *unwindiff_method_name(enum unwindiff_method method)
{
    static const char *const names[] = {
        [UNWINDIFF_METHOD_SAMPLE] = "sample",
        [UNWINDIFF_METHOD_CFI] = "cfi",
        [UNWINDIFF_METHOD_EPILOGUE] = "epilogue",
        [UNWINDIFF_METHOD_SIGNAL_FRAME] = "signal-frame",
        [UNWINDIFF_METHOD_PLT] = "plt",
        [UNWINDIFF_METHOD_THUNK] = "thunk",
        [UNWINDIFF_METHOD_CODE] = "code",
        [UNWINDIFF_METHOD_BAD_CALL] = "bad-call",
        [UNWINDIFF_METHOD_FRAME_POINTER] = "frame-pointer",
        [UNWINDIFF_METHOD_EHABI] = "ehabi",
        [UNWINDIFF_METHOD_SFRAME] = "sframe",
    };

    return (size_t)method < sizeof names / sizeof names[0] ? names[method] : "unknown";
}

const char *unwindiff_version(void)
{
    return UNWINDIFF_VERSION;
}
