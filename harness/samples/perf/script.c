#include "harness/samples/perf/script.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/system/child.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

/* Longer than an adapter gets: perf reads ahead, and loads symbols, before it prints. */
#define PATIENCE_SECONDS 60
#define EXIT_GRACE_MS 5000
#define READ_SIZE 65536
#define MAX_COMPLAINTS_SIZE 2048
#define MAX_QUOTED_LENGTH 200

struct perf_script {
    struct child child;
    int complaints; /* a file in memory, so that perf never waits for us to read its stderr */
    GString *output;
    size_t consumed;
    bool has_ended;
    struct script_sample sample;
    GStringChunk *texts;
};

static void redirect_complaints(void *data)
{
    const struct perf_script *script = data;

    dup2(script->complaints, STDERR_FILENO);
}

struct perf_script *perf_script_start(const char *perf, const char *recording, const char *symfs,
                                      GError **error)
{
    const char *const argv[] = {
        perf,
        "script",
        "--force",
        "--input",
        recording,
        "--fields",
        "tid,time,ip,dso",
        "--ns",
        "--no-inline",
        "--max-stack",
        "8192",
        symfs ? "--symfs" : NULL,
        symfs,
        NULL,
    };
    struct perf_script *script = g_new0(struct perf_script, 1);
    /* The user's own settings could turn the chains round, or change their text. */
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "PERF_CONFIG", "/dev/null", TRUE);
    struct child_options options = {.output = STREAM_PIPE,
                                    .environment = environment,
                                    .before_exec = redirect_complaints,
                                    .data = script};

    script->output = g_string_new(NULL);
    script->sample.frames = g_array_new(FALSE, FALSE, sizeof(struct script_frame));
    script->texts = g_string_chunk_new(4096);
    script->complaints = memfd_create("perf-stderr", MFD_CLOEXEC);
    if (script->complaints < 0)
        set_errno_error(error, "cannot make a file for perf's messages");
    else if (child_start(&script->child, argv, &options, error))
        return script;
    perf_script_destroy(script);
    return NULL;
}

void perf_script_destroy(struct perf_script *script)
{
    if (!script)
        return;
    child_finish(&script->child, 0);
    if (script->complaints >= 0)
        close(script->complaints);
    g_string_free(script->output, TRUE);
    g_array_unref(script->sample.frames);
    g_string_chunk_free(script->texts);
    g_free(script);
}

char *perf_script_complaints(const struct perf_script *script)
{
    char text[MAX_COMPLAINTS_SIZE];
    ssize_t size = pread(script->complaints, text, sizeof text, 0);

    return g_strstrip(g_strndup(text, MAX(size, 0)));
}

static enum script_result read_more(struct perf_script *script, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + PATIENCE_SECONDS * G_TIME_SPAN_SECOND;
    enum wait_result waited = wait_for(script->child.output, POLLIN, deadline, error);
    char bytes[READ_SIZE];

    if (waited != WAIT_READY)
        return waited == WAIT_TIMED_OUT ? SCRIPT_HUNG : SCRIPT_FAILED;

    ssize_t size = read(script->child.output, bytes, sizeof bytes);

    if (size < 0 && errno != EINTR && errno != EAGAIN) {
        set_errno_error(error, "cannot read from perf script");
        return SCRIPT_FAILED;
    }
    g_string_erase(script->output, 0, script->consumed);
    g_string_append_len(script->output, bytes, MAX(size, 0));
    script->consumed = 0;
    script->has_ended = size == 0;
    return SCRIPT_SAMPLE;
}

static enum script_result finish(struct perf_script *script, GError **error)
{
    int status = child_finish(&script->child, EXIT_GRACE_MS);

    /* No fault of perf's own ends in SIGKILL, which is how the kernel deals with a lack of memory. */
    if (status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL))
        return status ? SCRIPT_CRASHED : SCRIPT_END;

    g_autofree char *ending = child_describe_status(status);
    g_autofree char *complaints = perf_script_complaints(script);

    set_error(error, "perf script %s:\n%s", ending, complaints);
    return SCRIPT_FAILED;
}

/* The line is valid until the next is read. */
static enum script_result read_line(struct perf_script *script, char **line, GError **error)
{
    for (;;) {
        char *start = script->output->str + script->consumed;
        char *end = memchr(start, '\n', script->output->len - script->consumed);

        if (end) {
            *end = '\0';
            *line = start;
            script->consumed += end + 1 - start;
            return SCRIPT_SAMPLE;
        }
        if (script->has_ended)
            return finish(script, error);

        enum script_result result = read_more(script, error);

        if (result != SCRIPT_SAMPLE)
            return result;
    }
}

/* "  TID  SECONDS.NANOSECONDS: ". Returns what follows, or NULL if the line is something else. */
static const char *parse_heading(const char *line, struct script_sample *sample)
{
    char *end;

    sample->tid = g_ascii_strtoll(line, &end, 10);
    sample->time = g_ascii_strtoull(end, &end, 10) * 1000000000;
    if (line[0] == '\t' || *end != '.')
        return NULL;
    sample->time += g_ascii_strtoull(end + 1, &end, 10);
    return *end == ':' ? end + 1 + strspn(end + 1, " ") : NULL;
}

static enum script_result fail_to_read(const char *line, GError **error)
{
    g_autofree char *start = g_strndup(line, MAX_QUOTED_LENGTH), *safe = printable(start);

    set_error(error, "cannot read this line of perf script's, so perf cannot be judged: %s", safe);
    return SCRIPT_FAILED;
}

/* On a recording in the pipe format, perf prints symbols even if it is told not to. */
static enum script_result parse_frame(struct perf_script *script, const char *line, GError **error)
{
    char *end;
    struct script_frame frame = {.number = g_ascii_strtoull(line, &end, 16)};

    if (end == line || *end != ' ' || !strstr(end, " (") || !g_str_has_suffix(end, ")"))
        return fail_to_read(line, error);
    frame.rest = g_string_chunk_insert(script->texts, end);
    g_array_append_val(script->sample.frames, frame);
    return SCRIPT_SAMPLE;
}

bool script_frame_is_in(const struct script_frame *frame, const char *file)
{
    size_t length = strlen(file), whole = strlen(frame->rest);
    const char *ending = whole >= length + strlen(" ()") ? frame->rest + whole - length - strlen(" ()") : "";

    return g_str_has_prefix(ending, " (") && memcmp(ending + strlen(" ("), file, length) == 0;
}

bool script_frame_is_under(const struct script_frame *frame, const char *prefix)
{
    for (const char *next = frame->rest; (next = strstr(next, " (")); next++)
        if (g_str_has_prefix(next + strlen(" ("), prefix))
            return true;
    return false;
}

enum script_result perf_script_next(struct perf_script *script, const struct script_sample **sample,
                                    GError **error)
{
    enum script_result result;
    char *line;

    *sample = &script->sample;
    g_array_set_size(script->sample.frames, 0);
    g_string_chunk_clear(script->texts);
    do {
        result = read_line(script, &line, error);
        if (result != SCRIPT_SAMPLE)
            return result;
    } while (!*line || *line == '#');

    const char *rest = parse_heading(line, &script->sample);

    if (!rest)
        return fail_to_read(line, error);
    /* An event without call chains has its one frame on the same line. */
    if (*rest)
        return parse_frame(script, rest, error);
    while (result == SCRIPT_SAMPLE && (result = read_line(script, &line, error)) == SCRIPT_SAMPLE && *line)
        result = parse_frame(script, line, error);
    return result;
}
