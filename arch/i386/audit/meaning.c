#include "arch/x86/audit/meaning.h"

static const struct x86_mode mode = {4, {0, 1, 2, 3, 4, 5, 6, 7}};

static void decode(const uint8_t *code, size_t size, struct meaning *meaning)
{
    x86_decode(&mode, code, size, meaning);
}

static void print(const uint8_t *code, size_t size, uint64_t address, char *text, size_t room)
{
    x86_print(&mode, code, size, address, text, room);
}

const struct arch_meaning meaning_i386 = {
    .decode = decode,
    .print = print,
    .register_prefix = "%",
    .system_call_number = "eax",
    .system_call_result = "eax",
    .thread_calls = {120, 435},
    .signal_returns = {119, 173},
    .relative_relocation = 8,
    .callee_may_pop = true,
};
