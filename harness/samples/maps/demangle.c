#include "harness/samples/maps/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

/* Back-references let a name of 200 characters expand to gigabytes. */
#define MAX_DEMANGLED_LENGTH 65536

struct output {
    GString *text;
    jmp_buf give_up;
};

static void append(const char *piece, size_t length, void *data)
{
    struct output *output = data;

    if (output->text->len + length > MAX_DEMANGLED_LENGTH)
        longjmp(output->give_up, 1);
    g_string_append_len(output->text, piece, length);
}

/* Rust's older names are valid C++ names too, so Rust goes first. */
static gboolean demangle_into(const char *name, struct output *output)
{
    if (setjmp(output->give_up))
        return FALSE;
    if (rust_demangle_callback(name, DMGL_NO_OPTS, append, output))
        return TRUE;
    g_string_truncate(output->text, 0);
    return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, output);
}

char *demangle(const char *name)
{
    if (!g_str_has_prefix(name, "_Z") && !g_str_has_prefix(name, "_R"))
        return NULL;

    struct output output = {.text = g_string_new(NULL)};

    return g_string_free(output.text, !demangle_into(name, &output));
}
