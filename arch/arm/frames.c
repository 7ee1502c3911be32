#include "arch/arm/effects.h"
#include "arch/bits.h"

/* The registers follow a ucontext's head and three words. With SA_SIGINFO, a siginfo comes before all that.
 */
#define CONTEXT 32
#define RT_CONTEXT 160

static const struct code_shape shapes[] = {
    /* mov r7, #SYS_sigreturn or #SYS_rt_sigreturn; svc. In ARM code, as glibc's Thumb, and as the kernel's.
     */
    {.kind = SHAPE_SIGNAL,
     .code = {{4, 0xe3a07077, 0xffffffff, 0}, {4, 0xef000000, 0xff000000, 0}},
     .context_offset = CONTEXT},
    {.kind = SHAPE_SIGNAL,
     .code = {{4, 0xe3a070ad, 0xffffffff, 0}, {4, 0xef000000, 0xff000000, 0}},
     .context_offset = RT_CONTEXT},
    {.kind = SHAPE_SIGNAL,
     .code = {{4, 0x0777f04f, 0xffffffff, 0}, {2, 0xdf00, 0xffff, 0}},
     .context_offset = CONTEXT},
    {.kind = SHAPE_SIGNAL,
     .code = {{4, 0x07adf04f, 0xffffffff, 0}, {2, 0xdf00, 0xffff, 0}},
     .context_offset = RT_CONTEXT},
    {.kind = SHAPE_SIGNAL,
     .code = {{2, 0x2777, 0xffff, 0}, {2, 0xdf00, 0xffff, 0}},
     .context_offset = CONTEXT},
    {.kind = SHAPE_SIGNAL,
     .code = {{2, 0x27ad, 0xffff, 0}, {2, 0xdf00, 0xffff, 0}},
     .context_offset = RT_CONTEXT},
    /* add ip, pc, #high; add ip, ip, #middle; ldr pc, [ip, #low]! */
    {.kind = SHAPE_PLT,
     .code = {{4, 0xe28fc600, 0xffffff00, 0},
              {4, 0xe28cca00, 0xffffff00, 0},
              {4, 0xe5bcf000, 0xfffff000, 0}}},
    /* The lazy header: push {lr}; ldr lr, distance; add lr, pc, lr; ldr pc, [lr, #8]! */
    {.kind = SHAPE_PLT,
     .code = {{4, 0xe52de004, 0xffffffff, 0},
              {4, 0xe59fe004, 0xffffffff, 4},
              {4, 0xe08fe00e, 0xffffffff, 4},
              {4, 0xe5bef008, 0xffffffff, 4}},
     .pushes_link = true},
    {0},
};

/* bl; blx to a label; blx to a register; mov lr, pc before a jump */
static const struct code_pattern arm_calls[] = {{4, 0x0b000000, 0x0f000000, 0},
                                                {4, 0xfa000000, 0xfe000000, 0},
                                                {4, 0x012fff30, 0x0ffffff0, 0},
                                                {8, 0x01a0e00f, 0x0fffffff, 0},
                                                {0}};
/* bl and blx to a label; blx to a register */
static const struct code_pattern thumb_calls[] = {
    {4, 0xc000f000, 0xc000f800, 0}, {2, 0x4780, 0xff87, 0}, {0}};

static bool read_instruction(const uint8_t *code, uint64_t address, struct instruction_effect *effect)
{
    if (address & 1)
        arm_read_thumb(code, address, effect);
    else
        arm_read_arm(code, effect);
    return true;
}

/*
 * How much a word looks like ARM code. Most ARM instructions are arithmetic, loads and stores without a
 * condition, so their top bytes are 0xe0 to 0xe5. In Thumb code only a short branch looks like that, and
 * those are seldom close together.
 */
static int weigh_as_arm(const uint8_t *bytes)
{
    unsigned top = bytes[3], distance = field(load_unsigned(bytes, 4, false), 12, 12);
    bool is_near_branch = top < 0xf0 && (top & 15) == 10 && (distance == 0 || distance == 0xfff);

    if ((top >= 0xe0 && top <= 0xe5) || is_near_branch)
        return 3;
    if (IS_ONE_OF(top, 0xe8, 0xf4, 0xf5)) /* ldm and stm; NEON's loads and stores; pld */
        return 1;
    if (top >= 0xe0)
        return -IS_ONE_OF(top, 0xe7, 0xf0, 0xf7, 0xf8);
    return (top & 15) <= 5 ? -1 : -4;
}

static unsigned guess_mode(const uint8_t *code, uint64_t address)
{
    int before = 0, after = 0;

    if (address & 2)
        return 1;
    for (int distance = 0; distance < INSTRUCTION_WINDOW; distance += 4) {
        before += weigh_as_arm(code - distance);
        after += weigh_as_arm(code + distance);
    }
    return before < 9 && after < 9 && before + after < 0;
}

/* A computed goto in Thumb code: orr.w Rd, Rn, #1 and then bx */
static const struct code_pattern table_jumps[] = {{6, 0x47000001f040, 0xff87f0fffff0, 0}, {0}};

const struct arch_frames frames_arm = {
    .table_jumps = table_jumps,
    .shapes = shapes,
    .calls = {arm_calls, thumb_calls},
    .read_instruction = read_instruction,
    .guess_mode = guess_mode,
};
