#include "arch/x86/frames.h"

/* The kernel's struct sigcontext, after its four segment registers. */
static const char *const context[] = {"edi", "esi", "ebp",    "esp", "ebx", "edx",
                                      "ecx", "eax", "trapno", "err", "eip", NULL};

static const struct code_shape shapes[] = {
    /* pop %eax; mov $SYS_sigreturn, %eax; int $0x80. The context follows the signal's number. */
    {.kind = SHAPE_SIGNAL,
     .code = {{1, 0x58, 0xff, 0}, {5, 0x77b8, 0xffffffffff, -4}, {2, 0x80cd, 0xffff, -4}},
     .context_offset = 20,
     .context_order = context},
    /* mov $SYS_rt_sigreturn, %eax; int $0x80. Three arguments, a siginfo and a ucontext's head come first. */
    {.kind = SHAPE_SIGNAL,
     .code = {{5, 0xadb8, 0xffffffffff, 0}, {2, 0x80cd, 0xffff, 0}},
     .context_offset = 176,
     .context_order = context},
    /* The lazy header, entered with the relocation's offset pushed: push GOT+4; jmp *GOT+8 */
    {.kind = SHAPE_PLT, .code = {{6, 0x35ff, 0xffff, 4}, {6, 0x25ff, 0xffff, 8}}},
    {.kind = SHAPE_PLT, .code = {{6, 0xb3ff, 0xffff, 4}, {6, 0xa3ff, 0xffff, 8}}},
    /* mold's: push (%ecx); jmp *4(%ecx) */
    {.kind = SHAPE_PLT, .code = {{2, 0x31ff, 0xffff, 4}, {3, 0x0461ff, 0xffffff, 8}}},
    /* jmp *slot, or *slot(%ebx). The other instructions of a stub lead to one of these jumps. */
    {.kind = SHAPE_PLT, .code = {{6, 0x25ff, 0xffff, 0}}},
    {.kind = SHAPE_PLT, .code = {{6, 0xa3ff, 0xffff, 0}}},
    /* mov (%esp), %reg; ret */
    {.kind = SHAPE_THUNK, .code = {{3, 0x24048b, 0xffc7ff, 0}, {1, 0xc3, 0xff, 0}}},
    {0},
};

/* add %reg, %reg or add table(%reg,%reg,4), %reg, and then jmp *%reg; or jmp *table(,%reg,4) */
static const struct code_pattern table_jumps[] = {
    {4, 0xe0ffc001, 0xf8ffc0ff, 0}, {5, 0xe0ff800403, 0xf8ffc0c7ff, 0}, {7, 0x8524ff, 0xc7ffff, 0}, {0}};
/* push %ebp; mov %esp, %ebp, in both encodings */
static const struct code_pattern set_up[] = {{3, 0xe58955, 0xffffff, 0}, {3, 0xec8b55, 0xffffff, 0}, {0}};
/* push -4(%reg), which copies the return address, and then the same */
static const struct code_pattern realign[] = {{6, 0xe58955fc70ff, 0xfffffffff8ff, 0}, {0}};
/* xor %ebp, %ebp */
static const struct code_pattern clear[] = {{2, 0xed31, 0xfffd, 0}, {0}};

static bool read_instruction(const uint8_t *code, __attribute__((unused)) uint64_t address,
                             struct instruction_effect *effect)
{
    static const uint8_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};

    return x86_read_effect(code, 4, numbers, effect);
}

const struct arch_frames frames_i386 = {
    .shapes = shapes,
    .calls = {x86_call_patterns},
    .table_jumps = table_jumps,
    .record = {.exists = true, .set_up = set_up, .clear = clear, .realign = realign},
    .read_instruction = read_instruction,
};
