#include "harness/system/text.h"

#include <unistd.h>

#include "harness/system/message.h"
#include "harness/system/path.h"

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

static bool can_be_shown(const char *text)
{
    if (!g_utf8_validate(text, -1, NULL))
        return false;
    for (; *text; text = g_utf8_next_char(text))
        if (!g_unichar_isprint(g_utf8_get_char(text)))
            return false;
    return true;
}

/*
 * Through printf, because dash lacks $'…'. That form is left for final newlines, which a command
 * substitution drops.
 */
static char *spell_out(const char *text)
{
    GString *word = g_string_new("\"$(printf '");

    for (; text[strspn(text, "\n")]; text++) {
        if (*text == '\n')
            g_string_append(word, "\\n");
        else if (g_ascii_isalnum(*text) || strchr("/._ ", *text) ||
                 (*text == '-' && word->str[word->len - 1] != '\''))
            g_string_append_c(word, *text);
        else
            g_string_append_printf(word, "\\%03o", (unsigned char)*text);
    }
    g_string_append(word, "')\"");
    for (; *text; text++)
        g_string_append(word, "$'\\n'");
    return g_string_free(word, FALSE);
}

char *shell_word(const char *text)
{
    size_t plain = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=./:,@%");

    if (plain && !text[plain])
        return g_strdup(text);
    return can_be_shown(text) ? g_shell_quote(text) : spell_out(text);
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

/* It appends, because /dev/stderr or /dev/fd/3 may stand for a log that has other text already. */
static bool write_to_stream(const char *path, const char *text, GError **error)
{
    FILE *file = fopen(path, "ae");

    if (!file)
        return fail_errno(error, "cannot write %s", path);

    bool written = fputs(text, file) >= 0;

    return (fclose(file) == 0 && written) || fail_errno(error, "cannot write %s", path);
}

bool text_write(const char *path, const char *text, GError **error)
{
    bool is_stream = path_is_stream(path);

    if (strcmp(path, "-") == 0 || (is_stream && path_is_same_file(path, "/dev/stdout")))
        return fputs(text, stdout) >= 0 || fail_errno(error, "cannot write to standard output");
    if (is_stream)
        return write_to_stream(path, text, error);

    g_autofree char *place = path_resolve(path);

    return g_file_set_contents(place, text, -1, error);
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
