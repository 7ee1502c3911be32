#include "arch/x86/frames.h"

/* The kernel's struct sigcontext, which lies 40 bytes into the ucontext that SP points at. */
static const char *const context[] = {"r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rdi",
                                      "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp", "rip", NULL};

static const struct code_shape shapes[] = {
    /* mov $SYS_rt_sigreturn, %rax or %eax; syscall */
    {.kind = SHAPE_SIGNAL,
     .code = {{7, 0x0fc0c748, 0xffffffffffffff, 0}, {2, 0x050f, 0xffff, 0}},
     .context_offset = 40,
     .context_order = context},
    {.kind = SHAPE_SIGNAL,
     .code = {{5, 0x0fb8, 0xffffffffff, 0}, {2, 0x050f, 0xffff, 0}},
     .context_offset = 40,
     .context_order = context},
    /* The lazy header, entered with the relocation's index pushed: push GOT+8; [bnd] jmp *GOT+16 */
    {.kind = SHAPE_PLT, .code = {{6, 0x35ff, 0xffff, 8}, {6, 0x25ff, 0xffff, 16}}},
    {.kind = SHAPE_PLT, .code = {{6, 0x35ff, 0xffff, 8}, {7, 0x25fff2, 0xffffff, 16}}},
    /* [bnd] jmp *slot(%rip). The other instructions of a stub lead to one of these jumps. */
    {.kind = SHAPE_PLT, .code = {{6, 0x25ff, 0xffff, 0}}},
    {.kind = SHAPE_PLT, .code = {{7, 0x25fff2, 0xffffff, 0}}},
    {0},
};

/* push %rbp; mov %rsp, %rbp, in both encodings */
static const struct code_pattern set_up[] = {
    {4, 0xe5894855, 0xffffffff, 0}, {4, 0xec8b4855, 0xffffffff, 0}, {0}};
/* add %reg, %reg and then [notrack] jmp *%reg; or jmp *table(,%reg,8) */
static const struct code_pattern table_jumps[] = {{5, 0xe0ffc00148, 0xf8ffc0fffa, 0},
                                                  {6, 0xe0ff3ec00148, 0xf8ffffc0fffa, 0},
                                                  {6, 0xe0ff41c00148, 0xf8ffffc0fffa, 0},
                                                  {7, 0xc524ff, 0xc7ffff, 0},
                                                  {0}};
/* xor %ebp, %ebp */
static const struct code_pattern clear[] = {{2, 0xed31, 0xfffd, 0}, {0}};

static bool read_instruction(const uint8_t *code, __attribute__((unused)) uint64_t address,
                             struct instruction_effect *effect)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

    return x86_read_effect(code, 8, numbers, effect);
}

const struct arch_frames frames_x86_64 = {
    .shapes = shapes,
    .calls = {x86_call_patterns},
    .table_jumps = table_jumps,
    .record = {.exists = true, .set_up = set_up, .clear = clear},
    .read_instruction = read_instruction,
};
