/* An answer to "what is the stack?", from an unwinder, from GDB or from execution. */
#ifndef UNWINDIFF_UNWINDERS_STACK_H
#define UNWINDIFF_UNWINDERS_STACK_H

#include <stddef.h>

#include "arch/registers.h"

#define MAX_FRAMES 4096

/* The numbers of these enums are stored in captures and sent by adapters: add only at the end. */
enum frame_kind {
    FRAME_INTERRUPTED, /* pc is the exact next instruction */
    FRAME_RETURN,      /* pc is a return address */
    FRAME_TRAMPOLINE,  /* pc is a signal handler's return address, sp is the handler's CFA */
    FRAME_KIND_COUNT,
};

/* How a frame was found from the one before it. */
enum frame_method {
    METHOD_UNSTATED,
    METHOD_SAMPLE,   /* the innermost frame */
    METHOD_CFI,      /* by DWARF CFI alone */
    METHOD_EPILOGUE, /* by the CFI, taking a register for a slot that was already popped */
    METHOD_SIGNAL_FRAME,
    METHOD_PLT,
    METHOD_THUNK,
    METHOD_CODE, /* by reading the instructions of a function without usable CFI */
    METHOD_BAD_CALL,
    METHOD_FRAME_POINTER,
    METHOD_EXECUTION,
    METHOD_GDB,
    METHOD_EHABI,
    METHOD_SFRAME,
    METHOD_COUNT,
};

/* A physical frame: inlined and tail-called functions are not frames. */
struct frame {
    uint64_t pc; /* the raw return address, without an authentication code or a mode, never minus one */
    uint64_t sp; /* in a caller, its value before the call instruction */
    bool has_sp;
    enum frame_kind kind;
    enum frame_method method;
    struct registers registers; /* those claimed to be known, apart from pc and sp */
};

enum stack_status {
    STACK_ANSWERED, /* only then are there frames */
    STACK_CRASH,
    STACK_TIMEOUT,
    STACK_UNSUPPORTED,
    STACK_UNASKED,
    STACK_UNKNOWN, /* execution cannot tell, as in the middle of a context switch */
    STACK_STATUS_COUNT,
};

/* The clean end. Every other stop reason is a word of the unwinder's own. */
#define STOP_ROOT "root"
/* The stop of a true stack whose outer frames are known from GDB alone, as after a distant start. */
#define STOP_GDB_FRAMES "gdb-frames"

/* Over a megabyte: keep one on the heap and use it again. */
struct stack {
    enum stack_status status;
    char stop[32];
    char detail[256];     /* a sentence about the stop or the status; may be empty */
    uint64_t nanoseconds; /* spent unwinding, by the unwinder's own clock */
    size_t count;
    struct frame frames[MAX_FRAMES]; /* innermost first */
};

/* Leaves a stack without frames. The stop reason of one that is not answered is its status's name. */
void stack_reset(struct stack *stack, enum stack_status status);
/* Appends a frame that knows only its pc. Returns NULL, with "frame-limit" as the stop, when full. */
struct frame *stack_push(struct stack *stack, uint64_t pc, enum frame_kind kind, enum frame_method method);
/* Keeps at most `limit` frames of `from`, with "frame-limit" as the stop if that drops any. */
void stack_copy(struct stack *into, const struct stack *from, size_t limit);
/* Both are cut to fit. `detail` may be NULL. */
void stack_stop(struct stack *stack, const char *stop, const char *detail);
bool stack_reached_root(const struct stack *stack);

static inline void frame_set_sp(struct frame *frame, uint64_t sp)
{
    frame->sp = sp;
    frame->has_sp = true;
}

const char *frame_kind_name(enum frame_kind kind);
const char *frame_method_name(enum frame_method method);

#endif
