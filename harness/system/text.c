#include "harness/system/text.h"

#include <sys/stat.h>
#include <unistd.h>

#include "harness/system/message.h"

char *printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *result = g_string_new(NULL);

    for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);

        if (g_unichar_iscntrl(character))
            g_string_append_printf(result, "\\x%02x", character);
        else
            g_string_append_unichar(result, character);
    }
    return g_string_free(result, FALSE);
}

char *shell_word(const char *text)
{
    size_t plain = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=./:,@%");

    return plain && !text[plain] ? g_strdup(text) : g_shell_quote(text);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();

    g_autofree char *valid = g_utf8_make_valid(text, -1);

    return json_string(valid);
}

json_t *json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

const char *json_member_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

json_t *json_read(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    gsize size;
    json_error_t fault;

    if (!g_file_get_contents(path, &text, &size, error))
        return NULL;

    size_t mark = g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0;
    json_t *value = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &fault);

    if (!value)
        set_error(error, "%s: line %d: not valid JSON: %s", path, fault.line, fault.text);
    return value;
}

/* For what must not be replaced by a rename: a device, a pipe, or a link such as /dev/stdout. */
static bool write_in_place(const char *path, const char *text, GError **error)
{
    FILE *file = fopen(path, "we");

    if (!file)
        return fail_errno(error, "cannot write %s", path);

    bool written = fputs(text, file) >= 0;

    return (fclose(file) == 0 && written) || fail_errno(error, "cannot write %s", path);
}

bool text_write(const char *path, const char *text, GError **error)
{
    struct stat status;

    if (strcmp(path, "-") == 0)
        return fputs(text, stdout) >= 0 || fail_errno(error, "cannot write to standard output");
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return write_in_place(path, text, error);
    return g_file_set_contents(path, text, -1, error);
}

bool json_write(const char *path, const json_t *value, GError **error)
{
    char *text = json_dumps(value, JSON_INDENT(1) | JSON_REAL_PRECISION(10));
    g_autofree char *line = g_strconcat(text, "\n", NULL);

    free(text);
    return text_write(path, line, error);
}

bool colour_is_wanted(void)
{
    const char *refusal = g_getenv("NO_COLOR");

    return isatty(STDOUT_FILENO) && !(refusal && *refusal);
}
