#include "harness/commands/probe/argument.h"

#include "harness/commands/probe/scope.h"
#include "harness/system/message.h"

static void clear_step(gpointer step)
{
    g_free(((struct probe_step *)step)->member);
}

static void clear_argument(gpointer data)
{
    struct probe_argument *argument = data;

    g_free(argument->text);
    g_free(argument->name);
    g_free(argument->variable);
    g_free(argument->type);
    g_array_unref(argument->steps);
}

static void release_argument(gpointer argument)
{
    g_rc_box_release_full(argument, clear_argument);
}

static struct probe_argument *add_argument(GPtrArray *arguments)
{
    struct probe_argument *argument = g_rc_box_new0(struct probe_argument);

    argument->steps = g_array_new(false, false, sizeof(struct probe_step));
    g_array_set_clear_func(argument->steps, clear_step);
    g_ptr_array_add(arguments, argument);
    return argument;
}

/* NULL if no identifier starts here. */
static char *take_identifier(const char **next)
{
    const char *start = *next;

    if (g_ascii_isdigit(*start))
        return NULL;
    while (g_ascii_isalnum(**next) || **next == '_' || **next == '$' || (**next & 0x80))
        ++*next;
    return *next > start ? g_strndup(start, *next - start) : NULL;
}

static bool take_step(const char **next, struct probe_step *step)
{
    if (**next == '[') {
        char *end;

        *step = (struct probe_step){.kind = STEP_INDEX, .index = g_ascii_strtoll(*next + 1, &end, 0)};
        if (end == *next + 1 || *end != ']' || step->index < INT32_MIN || step->index > INT32_MAX)
            return false;
        *next = end + 1;
        return true;
    }
    if (**next != '.' && !g_str_has_prefix(*next, "->"))
        return false;
    *step = (struct probe_step){.kind = **next == '.' ? STEP_MEMBER : STEP_POINTED_MEMBER};
    *next += step->kind == STEP_MEMBER ? 1 : 2;
    step->member = take_identifier(next);
    return step->member;
}

static bool parse_argument(struct probe_argument *argument, const char *word)
{
    const char *next = word;

    if (strchr(word, '=')) {
        argument->name = take_identifier(&next);
        if (!argument->name || *next++ != '=')
            return false;
    }
    argument->text = g_strndup(next, strcspn(next, ":"));
    argument->variable = take_identifier(&next);
    if (!argument->variable)
        return false;

    const char *last_name = argument->variable;

    while (*next && *next != ':') {
        struct probe_step step;

        if (!take_step(&next, &step))
            return false;
        g_array_append_val(argument->steps, step);
        last_name = step.member ? step.member : last_name;
    }
    if (*next == ':')
        argument->type = g_strdup(next + 1);
    if (!argument->name)
        argument->name = g_strjoin("_", last_name, argument->steps->len ? NULL : argument->type, NULL);
    if (argument->variable[0] == '$')
        return strcmp(word, "$params") == 0 || strcmp(word, "$vars") == 0;
    return !argument->type ||
           g_regex_match_simple("^([sux](8|16|32|64)?|string)$", argument->type, G_REGEX_RAW, 0);
}

GPtrArray *probe_arguments_parse(char *const *words, GError **error)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(release_argument);

    for (; *words; words++) {
        if (!parse_argument(add_argument(arguments), *words)) {
            set_error(error,
                      "cannot read '%s' as a variable; write it like x, lw.weight, 'p->next', 'a[2]', "
                      "NAME=x, x:u32, s:string, '$params' or '$vars'",
                      *words);
            return NULL;
        }
    }
    return g_steal_pointer(&arguments);
}

GPtrArray *probe_arguments_expand(const GPtrArray *arguments, const struct probe_point *point)
{
    GPtrArray *expanded = g_ptr_array_new_with_free_func(release_argument);

    for (guint i = 0; i < arguments->len; i++) {
        struct probe_argument *argument = arguments->pdata[i];

        if (argument->variable[0] != '$') {
            g_ptr_array_add(expanded, g_rc_box_acquire(argument));
            continue;
        }

        g_autoptr(GPtrArray) names = probe_scope_names(point, strcmp(argument->variable, "$vars") == 0);

        for (guint j = 0; j < names->len; j++) {
            struct probe_argument *plain = add_argument(expanded);

            plain->text = g_strdup(names->pdata[j]);
            plain->name = g_strdup(names->pdata[j]);
            plain->variable = g_strdup(names->pdata[j]);
        }
    }
    return expanded;
}
