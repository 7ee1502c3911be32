#include "harness/commands/delegate.h"

#include <signal.h>
#include <sys/wait.h>

#include "harness/system/child.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define CLEAN_UP_MS 5000

int delegate(GStrvBuilder *words, char **rest, GError **error)
{
    const struct child_options options = {.output = STREAM_INHERIT, .errors = STREAM_INHERIT};
    struct child child;
    siginfo_t ending;

    g_strv_builder_addv(words, (const char **)rest);

    g_auto(GStrv) argv = g_strv_builder_end(words);

    if (!child_start(&child, (const char *const *)argv, &options, error))
        return -1;
    waitid(P_PID, child.pid, &ending, WEXITED | WNOWAIT);

    bool is_interrupted = !interrupt_check(error);

    if (is_interrupted)
        kill(-child.pid, SIGINT);

    int status = child_finish(&child, CLEAN_UP_MS);
    g_autofree char *description = child_describe_status(status);

    if (!is_interrupted && WIFSIGNALED(status))
        set_error(error, "%s %s", argv[0], description);
    return is_interrupted || WIFSIGNALED(status) ? -1 : WEXITSTATUS(status);
}
