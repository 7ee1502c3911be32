#include "harness/commands/probe/scope.h"

#include "harness/commands/probe/fault.h"

static bool is_variable(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_variable || dwarf_tag(die) == DW_TAG_formal_parameter;
}

/*
 * The scopes that hold the point, outermost first. Each follows its abstract origin, which has the static
 * variables and those that the copy has lost.
 */
static GArray *list_scopes(const struct probe_point *point)
{
    GArray *scopes = g_array_new(false, false, sizeof(Dwarf_Die));
    Dwarf_Die scope = point->copy->die;
    bool found = true;

    while (found && scopes->len < PROBE_MAX_NESTING) {
        Dwarf_Die origin, child;

        if (probe_die_reference(&scope, DW_AT_abstract_origin, &origin))
            g_array_append_val(scopes, origin);
        g_array_append_val(scopes, scope);
        found = probe_first_child(&scope, &child);
        while (found &&
               !(dwarf_tag(&child) == DW_TAG_lexical_block && dwarf_haspc(&child, point->address) == 1))
            found = probe_next_child(&child);
        if (found)
            scope = child;
    }
    return scopes;
}

/* Prefers a definition, which follows its declaration. Looks into C++ namespaces too. */
static bool find_in(Dwarf_Die *scope, const char *name, Dwarf_Die *variable, unsigned depth)
{
    Dwarf_Die child;
    bool found = false;

    for (bool more = probe_first_child(scope, &child); more; more = probe_next_child(&child)) {
        if (is_variable(&child) && probe_die_is_named(&child, name)) {
            *variable = child;
            found = true;
        } else if (dwarf_tag(&child) == DW_TAG_namespace && depth < PROBE_MAX_NESTING) {
            found |= find_in(&child, name, variable, depth + 1);
        }
        if (found && !dwarf_hasattr(variable, DW_AT_declaration))
            break;
    }
    return found;
}

static bool find_external(const struct probe_program *program, const char *name, Dwarf_Die *variable)
{
    for (guint i = 0; i < program->units->len; i++)
        if (find_in(&g_array_index(program->units, Dwarf_Die, i), name, variable, 0) &&
            dwarf_hasattr_integrate(variable, DW_AT_external) && dwarf_hasattr(variable, DW_AT_location))
            return true;
    return false;
}

static bool is_another_name(Dwarf_Die *die, void *name)
{
    return !is_variable(die) || !probe_die_is_named(die, name);
}

static bool fail_as_unknown(const struct probe_point *point, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = probe_scope_names(point, true);
    bool is_elsewhere = !probe_walk(&point->copy->die, is_another_name, (void *)name);

    g_ptr_array_add(names, NULL);

    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);

    return probe_fail(error, PROBE_UNKNOWN, "%s (in scope: %s)",
                      is_elsewhere ? "it belongs to a block that this address is outside of"
                                   : "no variable has that name",
                      *list ? list : "no locals");
}

bool probe_scope_find(const struct probe_program *program, const struct probe_point *point, const char *name,
                      Dwarf_Die *variable, GError **error)
{
    g_autoptr(GArray) scopes = list_scopes(point);
    Dwarf_Die origin, home;
    bool found = false;

    /* After link-time optimisation, the function's own file is the unit of its abstract origin. */
    if (probe_die_reference(&point->copy->die, DW_AT_abstract_origin, &origin) &&
        dwarf_diecu(&origin, &home, NULL, NULL))
        g_array_prepend_val(scopes, home);
    g_array_insert_val(scopes, dwarf_tag(&g_array_index(scopes, Dwarf_Die, 0)) == DW_TAG_compile_unit ? 1 : 0,
                       point->copy->unit);
    for (guint i = scopes->len; i > 0 && !found; i--)
        found = find_in(&g_array_index(scopes, Dwarf_Die, i - 1), name, variable, 0);
    if (found && (!dwarf_hasattr(variable, DW_AT_declaration) || dwarf_hasattr(variable, DW_AT_const_value)))
        return true;
    if (find_external(program, name, variable))
        return true;
    if (found)
        return probe_fail(error, PROBE_UNKNOWN,
                          "this file declares it, but does not describe its definition");
    return fail_as_unknown(point, name, error);
}

GPtrArray *probe_scope_names(const struct probe_point *point, bool with_locals)
{
    g_autoptr(GArray) scopes = list_scopes(point);
    GPtrArray *names = g_ptr_array_new();

    for (guint i = 0; i < scopes->len; i++) {
        Dwarf_Die child;

        for (bool more = probe_first_child(&g_array_index(scopes, Dwarf_Die, i), &child); more;
             more = probe_next_child(&child)) {
            bool is_parameter = dwarf_tag(&child) == DW_TAG_formal_parameter;
            bool is_local = dwarf_tag(&child) == DW_TAG_variable &&
                            !dwarf_hasattr(&child, DW_AT_declaration) &&
                            !dwarf_hasattr_integrate(&child, DW_AT_artificial);
            const char *name = dwarf_diename(&child);

            if (name && (is_parameter || (is_local && with_locals)) &&
                !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
                g_ptr_array_add(names, (gpointer)name);
        }
    }
    return names;
}
