#include "arch/x86/audit/meaning.h"

static const struct x86_mode mode = {8, {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15}};

static void decode(const uint8_t *code, size_t size, struct meaning *meaning)
{
    x86_decode(&mode, code, size, meaning);
}

static void print(const uint8_t *code, size_t size, uint64_t address, char *text, size_t room)
{
    x86_print(&mode, code, size, address, text, room);
}

const struct arch_meaning meaning_x86_64 = {
    .decode = decode,
    .print = print,
    .register_prefix = "%",
    .system_call_number = "rax",
    .system_call_result = "rax",
    .thread_calls = {56, 435},
    .signal_returns = {15, 15},
    .relative_relocation = 8,
};
