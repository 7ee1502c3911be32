/*
 * What the built-in unwinder knows about an architecture's frames beyond the CFI: arch/NAME/frames.c
 * defines `frames_NAME`. Every member is optional. With all of them zero the unwinder follows the CFI
 * and stops where there is none. A port needs `shapes` for its signal trampoline and its PLT stubs.
 */
#ifndef UNWINDIFF_ARCH_FRAMES_H
#define UNWINDIFF_ARCH_FRAMES_H

#include "arch/arch.h"

/* One instruction. Its first eight bytes, read as a little-endian number and masked, equal `value`. */
struct code_pattern {
    size_t size; /* 0 ends a list */
    uint64_t value;
    uint64_t mask;
    int pushed; /* in a shape: how far SP is below its value at the entry, before this instruction */
};

enum shape_kind {
    SHAPE_END,    /* ends a list */
    SHAPE_PLT,    /* the return address is where the call left it */
    SHAPE_THUNK,  /* likewise, but a callee-saved register changes; needs `read_instruction` */
    SHAPE_SIGNAL, /* a signal trampoline, entered by the handler's return */
};

#define MAX_SHAPE_LENGTH 8

/* A run of instructions that is recognised from any one of them. The first shape that matches wins. */
struct code_shape {
    enum shape_kind kind;
    bool pushes_link;   /* SHAPE_PLT: the first word that it pushes is the only copy of the return address */
    bool yields_to_cfi; /* SHAPE_SIGNAL: the same code also comes with other layouts, which have CFI */
    struct code_pattern code[MAX_SHAPE_LENGTH + 1];
    /* SHAPE_SIGNAL: the interrupted registers lie a word each from this offset above the handler's CFA. */
    size_t context_offset;
    /* Their names in that order, ending with NULL. Without a list they are in perf's order. */
    const char *const *context_order;
};

/* When the architecture's `frame_chain` may be followed. */
struct frame_record {
    bool exists;       /* generated code keeps it, with the frame pointer as its holder */
    bool is_mandatory; /* the ABI makes every function that calls keep it */
    /* Instructions that point the frame pointer at a record, and that zero it in an outermost frame. */
    const struct code_pattern *set_up;
    const struct code_pattern *clear;
    /* Those that set up a record in a realigned frame, from which the caller's SP cannot be had. */
    const struct code_pattern *realign;
};

enum instruction_flow {
    FLOW_NEXT,
    FLOW_PADDING,       /* goes on to the next, but also fills the space between functions */
    FLOW_BRANCH,        /* to the next instruction or to `displacement` */
    FLOW_JUMP,          /* to `displacement` */
    FLOW_INDIRECT_JUMP, /* which may be a tail call */
    FLOW_CALL,          /* its effects leave out the return address */
    FLOW_RETURN,        /* likewise */
    FLOW_DEAD_END,      /* a trap, or a jump that cannot be followed */
};

enum move_kind {
    MOVE_ADD,          /* target = base + offset */
    MOVE_LOAD,         /* target = the word at base + offset */
    MOVE_STORE,        /* the word at base + offset = target */
    MOVE_SET,          /* target = offset. With the next, it is how a large frame is made. */
    MOVE_ADD_REGISTER, /* target = base + the register whose number is the offset */
};

/* A store's target is NO_REGISTER for a value that is in none. */
struct word_move {
    enum move_kind kind;
    unsigned target;
    unsigned base;
    int64_t offset;
};

#define MAX_MOVES 18

/* What an instruction does to the stack and to the flow of control, and no more. */
struct instruction_effect {
    unsigned size;
    enum instruction_flow flow;
    int64_t displacement; /* from the instruction's address, mode and all */
    uint64_t clobbered;   /* the registers that it changes otherwise than by its moves */
    size_t move_count;
    struct word_move moves[MAX_MOVES]; /* in order */
};

/* `read_instruction` may look at this many bytes. Those past the end of the code are zero. */
#define INSTRUCTION_WINDOW 32

struct arch_frames {
    const struct code_shape *shapes;
    /* What comes just before a return address, by mode. A frame that the CFI did not give must follow one. */
    const struct code_pattern *calls[2];
    /* The last instructions of a switch's jump through its table, which is thus no tail call. */
    const struct code_pattern *table_jumps;
    struct frame_record record;
    /*
     * Fills in a blank `effect`, or returns false for an instruction that it does not know. With this the
     * unwinder gets through functions without CFI, by following them to their return. The address has the
     * instruction's mode in it.
     */
    bool (*read_instruction)(const uint8_t *code, uint64_t address, struct instruction_effect *effect);
    /*
     * With `mode_bits`: the likely mode of code that has no symbol, since perf does not sample it. The code
     * may be read for INSTRUCTION_WINDOW bytes in both directions.
     */
    unsigned (*guess_mode)(const uint8_t *code, uint64_t address);
};

const struct arch_frames *arch_frames(const struct arch *arch);

/* Leaves the array of moves as it is. */
static inline void effect_make_blank(struct instruction_effect *effect)
{
    memset(effect, 0, offsetof(struct instruction_effect, moves));
}

static inline void effect_add_move(struct instruction_effect *effect, enum move_kind kind, unsigned target,
                                   unsigned base, int64_t offset)
{
    effect->moves[effect->move_count++] = (struct word_move){kind, target, base, offset};
}

#endif
