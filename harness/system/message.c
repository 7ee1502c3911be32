#include "harness/system/message.h"

#include <errno.h>
#include <unistd.h>

#include "harness/system/text.h"

#define PROGRESS_INTERVAL_MICROSECONDS 200000

static bool progress_is_shown;

static GQuark error_domain(void)
{
    return g_quark_from_static_string("unwindiff");
}

void set_error(GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(error_domain(), 0, format, arguments));
    va_end(arguments);
}

void set_errno_error(GError **error, const char *format, ...)
{
    int number = errno;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    set_error(error, "%s: %s", text, g_strerror(number));
}

void set_cursor_error(GError **error, const struct cursor *cursor)
{
    char text[4096];

    set_error(error, "%s", cursor_describe(cursor, text, sizeof text));
}

void message(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    progress_clear();
    for (char **line = lines; *line; line++) {
        g_autofree char *safe = printable(*line);

        fprintf(stderr, "%s%s\n", line == lines ? "unwindiff: " : "", safe);
    }
}

bool progress_due(void)
{
    static gint64 next_time;
    gint64 now = g_get_monotonic_time();

    if (now < next_time)
        return false;

    /* The first call only starts the clock, so that quick work shows nothing. */
    bool is_first = next_time == 0;

    next_time = now + PROGRESS_INTERVAL_MICROSECONDS;
    return !is_first && isatty(STDERR_FILENO);
}

void progress_show(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *safe = printable(text);

    fprintf(stderr, "\r%.78s\033[K", safe);
    progress_is_shown = true;
}

void progress_clear(void)
{
    if (progress_is_shown)
        fputs("\r\033[K", stderr);
    progress_is_shown = false;
}
