#include "harness/commands/regmap/names.h"

char **register_names(const struct arch *arch)
{
    char **names = g_strsplit(arch_assembly(arch)->registers, " ", -1);

    for (char **name = names; *name; name++)
        g_strdelimit(*name, "/", '\0');
    return names;
}

static const char *find_spelling(const char *list, const char *spelling)
{
    g_auto(GStrv) entries = g_strsplit(list ? list : "", " ", -1);

    for (char **entry = entries; *entry; entry++) {
        g_auto(GStrv) spellings = g_strsplit(*entry, "/", -1);

        if (g_strv_contains((const char *const *)spellings, spelling))
            return g_intern_string(spellings[0]);
    }
    return NULL;
}

const char *register_name(const struct arch *arch, const char *spelling)
{
    const struct assembly *assembly = arch_assembly(arch);
    g_autofree char *lower = g_ascii_strdown(spelling, -1);
    const char *name = find_spelling(assembly->registers, lower);

    if (!name)
        name = find_spelling(assembly->other_registers, lower);
    return name ? name : g_intern_string(lower);
}

bool register_is_free(const struct arch *arch, const char *name)
{
    const struct assembly *assembly = arch_assembly(arch);

    return !g_str_equal(name, assembly->stack_pointer) && !g_str_equal(name, assembly->program_counter);
}

bool word_matches(const char *pattern, const char *word)
{
    g_autofree char *whole = g_strdup_printf("^(?:%s)$", pattern ?: "");

    return g_regex_match_simple(whole, word, 0, 0);
}
