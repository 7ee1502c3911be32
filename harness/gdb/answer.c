#include "harness/gdb/answer.h"

#include <stdlib.h>

#include "arch/debugger.h"
#include "harness/system/message.h"

static uint64_t asked_registers(const struct arch *arch)
{
    return arch_callee_saved(arch) & ~arch_debugger(arch)->unasked;
}

void answer_list_registers(const struct arch *arch, GString *request)
{
    uint64_t callee_saved = asked_registers(arch);

    g_string_append_printf(request, " %s", arch_register_by_role(arch, ROLE_STACK_POINTER)->name);
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        if (callee_saved & register_bit(number))
            g_string_append_printf(request, " %s", arch_register_by_number(arch, number)->name);
}

/* Takes a space and a hexadecimal word, or " ?". Returns false for the latter, and at the frame's end. */
static bool take_value(const struct arch *arch, const char **next, uint64_t *value)
{
    char *end;

    if (**next != ' ')
        return false;
    if ((*next)[1] == '?') {
        *next += 2;
        return false;
    }
    /* GDB's registers are signed, and strtoull() wraps a minus sign around. */
    *value = arch_word(arch, strtoull(*next + 1, &end, 16));
    *next = end;
    return true;
}

static void take_registers(const struct arch *arch, uint64_t wanted, const char **next, struct frame *frame)
{
    uint64_t value;

    if (take_value(arch, next, &value))
        frame_set_sp(frame, value);
    for (; wanted; wanted &= wanted - 1)
        if (take_value(arch, next, &value))
            registers_set(&frame->registers, __builtin_ctzll(wanted), value);
}

bool answer_parse(const struct arch *arch, const char *reply, struct stack *stack, GError **error)
{
    uint64_t callee_saved = asked_registers(arch);
    bool is_interrupted = true;
    const char *next = reply;

    stack_reset(stack, STACK_ANSWERED);
    while (*next == 'F' || *next == 'S') {
        bool is_trampoline = *next++ == 'S';
        enum frame_kind kind = is_trampoline ? FRAME_TRAMPOLINE : FRAME_RETURN;
        uint64_t pc;

        if (!take_value(arch, &next, &pc))
            break;
        if (!pc && !is_interrupted && arch_debugger(arch)->lists_root_marker) {
            stack_stop(stack, STOP_ROOT, NULL);
            return true;
        }

        struct frame *frame = stack_push(stack, pc, is_interrupted ? FRAME_INTERRUPTED : kind,
                                         stack->count ? METHOD_GDB : METHOD_SAMPLE);

        if (!frame)
            return true;
        take_registers(arch, callee_saved, &next, frame);
        is_interrupted = is_trampoline;
        next += *next == ',';
    }
    if (*next != '.')
        return fail(error, "GDB's script gave a backtrace that cannot be read: %.200s", next);

    g_auto(GStrv) ending = g_strsplit(next + 1, " ", 2);

    stack_stop(stack, ending[0] ? ending[0] : "error", ending[0] ? ending[1] : NULL);
    return true;
}
