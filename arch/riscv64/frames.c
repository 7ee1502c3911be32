#include "arch/frames.h"

#include "arch/riscv64/immediate.h"

static const struct code_shape shapes[] = {
    /* li a7, SYS_rt_sigreturn; ecall. A siginfo and a ucontext's head come before the registers. */
    {.kind = SHAPE_SIGNAL,
     .code = {{4, 0x08b00893, 0xffffffff, 0}, {4, 0x00000073, 0xffffffff, 0}},
     .context_offset = 304},
    /* auipc t3, slot; ld t3, slot(t3); jalr t1, t3 */
    {.kind = SHAPE_PLT,
     .code = {{4, 0xe17, 0xfff, 0}, {4, 0xe3e03, 0xfffff, 0}, {4, 0xe0367, 0xffffffff, 0}}},
    {0},
};

/* jal or jalr, linking ra or, for millicode, t0; c.jalr */
static const struct code_pattern calls[] = {
    {4, 0x0e7, 0xff7, 0}, {4, 0x2e7, 0xff7, 0}, {2, 0x9002, 0xf07f, 0}, {0}};

/* c.add or add, and then c.jr */
static const struct code_pattern table_jumps[] = {
    {4, 0x80029002, 0xf07ff003, 0}, {6, 0x800200000033, 0xf07ffe00707f, 0}, {0}};

/* Where an instruction names a register: x0 to x31, x8 to x15, or none because it implies one. */
enum operand {
    ZERO,
    SP = 2,
    AT_7,
    AT_15,
    AT_20,
    AT_2,
    SHORT_AT_7,
    SHORT_AT_2
};

enum action {
    NOTHING,
    CLOBBER,
    ADD,
    LOAD,
    STORE,
    SET,
    ADD_REGISTER
};

/* The first match counts. Most of Debian's libc has no CFI, so this is how its frames are found. */
static const struct {
    uint32_t mask, value;
    enum instruction_flow flow;
    enum action action;
    enum operand target, base;
    const char *layout;
} encodings[] = {
    {0xffff, 0x0000, FLOW_DEAD_END, NOTHING, ZERO, ZERO, ""},                /* illegal */
    {0xffff, 0x9002, FLOW_DEAD_END, NOTHING, ZERO, ZERO, ""},                /* c.ebreak */
    {0xffffffff, 0x00100073, FLOW_DEAD_END, NOTHING, ZERO, ZERO, ""},        /* ebreak */
    {0xffff, 0x0001, FLOW_PADDING, NOTHING, ZERO, ZERO, ""},                 /* c.nop */
    {0xffffffff, 0x0013, FLOW_PADDING, NOTHING, ZERO, ZERO, ""},             /* nop */
    {0xffff, 0x8082, FLOW_RETURN, NOTHING, ZERO, ZERO, ""},                  /* c.ret */
    {0xffffffff, 0x8067, FLOW_RETURN, NOTHING, ZERO, ZERO, ""},              /* ret */
    {0x0fff, 0x00ef, FLOW_CALL, NOTHING, ZERO, ZERO, LAYOUT_JUMP},           /* jal */
    {0x0fff, 0x00e7, FLOW_CALL, NOTHING, ZERO, ZERO, ""},                    /* jalr */
    {0xf07f, 0x9002, FLOW_CALL, NOTHING, ZERO, ZERO, ""},                    /* c.jalr */
    {0x0fff, 0x006f, FLOW_JUMP, NOTHING, ZERO, ZERO, LAYOUT_JUMP},           /* j */
    {0xe003, 0xa001, FLOW_JUMP, NOTHING, ZERO, ZERO, LAYOUT_SHORT_JUMP},     /* c.j */
    {0x007f, 0x0063, FLOW_BRANCH, NOTHING, ZERO, ZERO, LAYOUT_BRANCH},       /* beq... */
    {0xc003, 0xc001, FLOW_BRANCH, NOTHING, ZERO, ZERO, LAYOUT_SHORT_BRANCH}, /* c.beqz, c.bnez */
    {0xfffff, 0x30067, FLOW_INDIRECT_JUMP, NOTHING, ZERO, ZERO, ""},         /* tail calls use t1 */
    {0xffff, 0x8302, FLOW_INDIRECT_JUMP, NOTHING, ZERO, ZERO, ""},           /* c.jr t1 */
    {0xffffe07f, 0xe0067, FLOW_INDIRECT_JUMP, NOTHING, ZERO, ZERO, ""},      /* the PLT uses t3 */
    {0x0077, 0x0067, FLOW_DEAD_END, NOTHING, ZERO, ZERO, ""},                /* any other jump */
    {0xf07f, 0x8002, FLOW_DEAD_END, NOTHING, ZERO, ZERO, ""},                /* c.jr */
    {0x707f, 0x0013, FLOW_NEXT, ADD, AT_7, AT_15, "-ba9876543210...................."},      /* addi */
    {0x707f, 0x3003, FLOW_NEXT, LOAD, AT_7, AT_15, "-ba9876543210...................."},     /* ld */
    {0x707f, 0x3023, FLOW_NEXT, STORE, AT_20, AT_15, "-ba98765.............43210......."},   /* sd */
    {0xe003, 0x0000, FLOW_NEXT, ADD, SHORT_AT_2, SP, "54987623....."},                       /* c.addi4spn */
    {0xe003, 0x6000, FLOW_NEXT, LOAD, SHORT_AT_2, SHORT_AT_7, "543...76....."},              /* c.ld */
    {0xe003, 0xe000, FLOW_NEXT, STORE, SHORT_AT_2, SHORT_AT_7, "543...76....."},             /* c.sd */
    {0xe003, 0x0001, FLOW_NEXT, ADD, AT_7, AT_7, "-5.....43210.."},                          /* c.addi */
    {0xef83, 0x6101, FLOW_NEXT, ADD, SP, SP, "-9.....46875.."},                              /* c.addi16sp */
    {0xe003, 0x6002, FLOW_NEXT, LOAD, AT_7, SP, "5.....43876.."},                            /* c.ldsp */
    {0xe003, 0xe002, FLOW_NEXT, STORE, AT_2, SP, "543876......."},                           /* c.sdsp */
    {0xf003, 0x8002, FLOW_NEXT, ADD, AT_7, AT_2, ""},                                        /* c.mv */
    {0x007f, 0x0037, FLOW_NEXT, SET, AT_7, ZERO, "-vutsrqponmlkjihgfedc............"},       /* lui */
    {0xe003, 0x6001, FLOW_NEXT, SET, AT_7, ZERO, "-h.....gfedc.."},                          /* c.lui */
    {0xfe00707f, 0x0033, FLOW_NEXT, ADD_REGISTER, AT_7, AT_15, "43210...................."}, /* add */
    {0xf003, 0x9002, FLOW_NEXT, ADD_REGISTER, AT_7, AT_7, "43210.."},                        /* c.add */
    {0xe003, 0x4000, FLOW_NEXT, CLOBBER, SHORT_AT_2, ZERO, ""},                              /* c.lw */
    {0xe003, 0x8001, FLOW_NEXT, CLOBBER, SHORT_AT_7, ZERO, ""},   /* short arithmetic */
    {0x0003, 0x0000, FLOW_NEXT, NOTHING, ZERO, ZERO, ""},         /* c.sw, c.fld, c.fsd */
    {0x6003, 0x2002, FLOW_NEXT, NOTHING, ZERO, ZERO, ""},         /* c.fldsp, c.fsdsp */
    {0xe003, 0xc002, FLOW_NEXT, NOTHING, ZERO, ZERO, ""},         /* c.swsp */
    {0x007f, 0x0023, FLOW_NEXT, NOTHING, ZERO, ZERO, ""},         /* narrow stores */
    {0x005f, 0x0007, FLOW_NEXT, NOTHING, ZERO, ZERO, ""},         /* fld, fsd */
    {0x0073, 0x0043, FLOW_NEXT, NOTHING, ZERO, ZERO, ""},         /* fmadd... */
    {0x9000007f, 0x90000053, FLOW_NEXT, NOTHING, ZERO, ZERO, ""}, /* to a float */
    {0x8000007f, 0x0053, FLOW_NEXT, NOTHING, ZERO, ZERO, ""},     /* among floats */
    {0, 0, FLOW_NEXT, CLOBBER, AT_7, ZERO, ""},
};

static unsigned operand(uint32_t word, enum operand place)
{
    static const unsigned shifts[] = {[AT_7] = 7, 15, 20, 2, 7, 2};

    if (place < AT_7)
        return place;
    return place < SHORT_AT_7 ? word >> shifts[place] & 31 : 8 + (word >> shifts[place] & 7);
}

static bool read_instruction(const uint8_t *code, __attribute__((unused)) uint64_t address,
                             struct instruction_effect *effect)
{
    uint32_t word;
    size_t i = 0;

    memcpy(&word, code, sizeof word);
    while ((word & encodings[i].mask) != encodings[i].value)
        i++;

    enum action action = encodings[i].action;
    unsigned target = operand(word, encodings[i].target), base = operand(word, encodings[i].base);

    effect->size = word % 4 == 3 ? 4 : 2;
    effect->flow = encodings[i].flow;
    effect->displacement = immediate(word, encodings[i].layout);
    if (action == STORE && base)
        effect_add_move(effect, MOVE_STORE, target ? target : NO_REGISTER, base, effect->displacement);
    else if (action == SET && target)
        effect_add_move(effect, MOVE_SET, target, NO_REGISTER, effect->displacement);
    else if (action == ADD_REGISTER && target && base && effect->displacement)
        effect_add_move(effect, MOVE_ADD_REGISTER, target, base, effect->displacement);
    else if ((action == ADD || action == LOAD) && target && base)
        effect_add_move(effect, action == ADD ? MOVE_ADD : MOVE_LOAD, target, base, effect->displacement);
    else if (action != NOTHING && action != STORE && target)
        effect->clobbered = register_bit(target);
    return true;
}

const struct arch_frames frames_riscv64 = {
    .shapes = shapes, .calls = {calls}, .table_jumps = table_jumps, .read_instruction = read_instruction};
