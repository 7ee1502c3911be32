#include "unwinders/stack.h"

#include <string.h>

#define STOP_FRAME_LIMIT "frame-limit"

static void copy_text(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);

    memcpy(to, from, length);
    to[length] = '\0';
}

void stack_reset(struct stack *stack, enum stack_status status)
{
    static const char *const names[STACK_STATUS_COUNT] = {
        [STACK_ANSWERED] = "",       [STACK_CRASH] = "crash",
        [STACK_TIMEOUT] = "timeout", [STACK_UNSUPPORTED] = "unsupported",
        [STACK_UNASKED] = "unasked", [STACK_UNKNOWN] = "unknown",
    };

    stack->status = status;
    stack->count = 0;
    stack->nanoseconds = 0;
    stack_stop(stack, names[status], NULL);
}

struct frame *stack_push(struct stack *stack, uint64_t pc, enum frame_kind kind, enum frame_method method)
{
    if (stack->count == MAX_FRAMES) {
        stack_stop(stack, STOP_FRAME_LIMIT, NULL);
        return NULL;
    }

    struct frame *frame = &stack->frames[stack->count++];

    frame->pc = pc;
    frame->sp = 0;
    frame->has_sp = false;
    frame->kind = kind;
    frame->method = method;
    frame->registers.known = 0;
    return frame;
}

void stack_copy(struct stack *into, const struct stack *from, size_t limit)
{
    size_t count = from->count < limit ? from->count : limit;

    memcpy(into, from, offsetof(struct stack, frames) + count * sizeof from->frames[0]);
    into->count = count;
    if (count < from->count)
        stack_stop(into, STOP_FRAME_LIMIT, NULL);
}

void stack_stop(struct stack *stack, const char *stop, const char *detail)
{
    copy_text(stack->stop, sizeof stack->stop, stop);
    copy_text(stack->detail, sizeof stack->detail, detail ? detail : "");
}

bool stack_reached_root(const struct stack *stack)
{
    return stack->status == STACK_ANSWERED && strcmp(stack->stop, STOP_ROOT) == 0;
}

const char *frame_kind_name(enum frame_kind kind)
{
    static const char *const names[FRAME_KIND_COUNT] = {
        [FRAME_INTERRUPTED] = "interrupted",
        [FRAME_RETURN] = "return",
        [FRAME_TRAMPOLINE] = "trampoline",
    };

    return names[kind];
}

const char *frame_method_name(enum frame_method method)
{
    static const char *const names[METHOD_COUNT] = {
        [METHOD_UNSTATED] = "unstated",
        [METHOD_SAMPLE] = "sample",
        [METHOD_CFI] = "cfi",
        [METHOD_EPILOGUE] = "epilogue",
        [METHOD_SIGNAL_FRAME] = "signal-frame",
        [METHOD_PLT] = "plt",
        [METHOD_THUNK] = "thunk",
        [METHOD_CODE] = "code",
        [METHOD_BAD_CALL] = "bad-call",
        [METHOD_FRAME_POINTER] = "frame-pointer",
        [METHOD_EXECUTION] = "execution",
        [METHOD_GDB] = "gdb",
        [METHOD_EHABI] = "ehabi",
        [METHOD_SFRAME] = "sframe",
    };

    return names[method];
}
