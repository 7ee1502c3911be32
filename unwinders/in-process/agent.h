/*
 * The recorder's agent inside the program. For each question it forks, and only the copy is interrupted
 * and unwound. So an unwinder can crash, hang or scribble, and the program goes on as if never asked.
 */
#ifndef UNWINDIFF_UNWINDERS_IN_PROCESS_AGENT_H
#define UNWINDIFF_UNWINDERS_IN_PROCESS_AGENT_H

#include "unwinders/in-process/backtrace.h"
#include "unwinders/in-process/exchange.h"

#pragma GCC visibility push(hidden)

#define KERNEL_SIGNAL_SET_SIZE 8
#define AGENT_STACK_SIZE (256 * 1024)

typedef __typeof__(unwindiff_backtrace) backtrace_function;

/* Once, before the program starts. */
bool interruption_prepare(struct agent_exchange *exchange);
/* In the copy, with all signals blocked: goes to the question's context, and takes a signal there. */
_Noreturn void interruption_perform(backtrace_function *chosen);

#pragma GCC visibility pop

#endif
