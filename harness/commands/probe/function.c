#include "harness/commands/probe/function.h"

#include <libiberty/demangle.h>

#include "harness/system/interrupt.h"
#include "harness/system/message.h"

static bool walk_from(Dwarf_Die *parent, probe_visitor *visit, void *data, unsigned depth)
{
    Dwarf_Die child;

    if (depth > PROBE_MAX_NESTING)
        return true;
    for (bool more = probe_first_child(parent, &child); more; more = probe_next_child(&child))
        if (!visit(&child, data) || !walk_from(&child, visit, data, depth + 1))
            return false;
    return true;
}

bool probe_walk(Dwarf_Die *parent, probe_visitor *visit, void *data)
{
    return walk_from(parent, visit, data, 0);
}

static bool parse_where(struct probe_function *function, const char *where, GError **error)
{
    const char *colon = strrchr(where, ':');
    const char *plus = strrchr(where, '+');
    const char *end = where + strlen(where);

    if (colon && (colon == where || colon[-1] != ':')) {
        if (!g_ascii_string_to_unsigned(colon + 1, 10, 0, INT32_MAX, &function->line, NULL))
            return fail(error, "in '%s', LINE must be a whole number, counted from the function's first line",
                        where);
        end = colon;
    } else if (plus && g_ascii_isdigit(plus[1])) {
        bool is_hex = g_str_has_prefix(plus, "+0x");

        if (!g_ascii_string_to_unsigned(plus + (is_hex ? 3 : 1), is_hex ? 16 : 10, 0, UINT32_MAX,
                                        &function->offset, NULL))
            return fail(error, "in '%s', OFFSET must be a number of bytes", where);
        function->has_offset = true;
        end = plus;
    }
    function->name = g_strndup(where, end - where);
    return true;
}

/* By its plain name, its symbol, or its qualified C++ name. */
static bool is_function_named(Dwarf_Die *die, const char *name)
{
    Dwarf_Attribute attribute;

    if (probe_die_is_named(die, name))
        return true;

    const char *symbol = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

    if (!symbol || strcmp(symbol, name) == 0)
        return symbol;

    g_autofree char *qualified = strstr(name, "::") ? cplus_demangle(symbol, DMGL_AUTO) : NULL;

    return g_strcmp0(qualified, name) == 0;
}

static bool find_entry(Dwarf_Die *die, uint64_t *entry)
{
    Dwarf_Addr base, end;

    return dwarf_entrypc(die, entry) == 0 || dwarf_ranges(die, 0, &base, entry, &end) > 0;
}

static bool has_no_location_list(Dwarf_Die *die, void *data G_GNUC_UNUSED)
{
    Dwarf_Attribute location;
    Dwarf_Block block;

    return !dwarf_attr(die, DW_AT_location, &location) || dwarf_formblock(&location, &block) == 0;
}

/*
 * Without optimisation a parameter has one location, a stack slot, which is only filled by the prologue.
 * As perf does, we take a unit without any location list for one that is not optimised.
 */
static uint64_t find_body(struct probe_copy *copy)
{
    Dwarf_Lines *lines;
    size_t count;
    uint64_t second_row = UINT64_MAX;

    if (probe_copy_is_inlined(copy) || !probe_walk(&copy->unit, has_no_location_list, NULL) ||
        dwarf_getsrclines(&copy->unit, &lines, &count) != 0)
        return copy->entry;
    for (size_t i = 0, rows = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(lines, i);
        Dwarf_Addr address;
        bool ends_prologue, ends_sequence;

        if (dwarf_lineaddr(row, &address) != 0 || dwarf_lineprologueend(row, &ends_prologue) != 0 ||
            dwarf_lineendsequence(row, &ends_sequence) != 0 || ends_sequence || address < copy->entry ||
            dwarf_haspc(&copy->die, address) != 1)
            continue;
        if (ends_prologue)
            return address;
        /* GCC marks no end: its second row starts the body, at the entry itself if there is no prologue. */
        if (++rows == 2)
            second_row = address;
    }
    return second_row == UINT64_MAX ? copy->entry : second_row;
}

struct search {
    const struct probe_program *program;
    struct probe_function *function;
    Dwarf_Die unit;
    bool seen; /* in some form, if only declared */
};

static void consider(struct search *search, Dwarf_Die *die, Dwarf_Die *subprogram)
{
    struct probe_copy copy = {.die = *die, .subprogram = *subprogram, .unit = search->unit};
    uint64_t start, file_offset;

    if (!is_function_named(die, search->function->name))
        return;
    search->seen = true;
    if (!find_entry(subprogram, &start) || !probe_program_code_offset(search->program, start, &file_offset) ||
        !find_entry(die, &copy.entry) ||
        !probe_program_code_offset(search->program, copy.entry, &file_offset))
        return;
    copy.body = find_body(&copy);
    g_array_append_val(search->function->copies, copy);
}

static void search_below(struct search *search, Dwarf_Die *parent, Dwarf_Die *subprogram, unsigned depth)
{
    Dwarf_Die child;

    if (depth > PROBE_MAX_NESTING)
        return;
    for (bool more = probe_first_child(parent, &child); more; more = probe_next_child(&child)) {
        int tag = dwarf_tag(&child);
        Dwarf_Die *holder = tag == DW_TAG_subprogram ? &child : subprogram;

        if (holder && (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine))
            consider(search, &child, holder);
        search_below(search, &child, holder, depth + 1);
    }
}

struct probe_function *probe_function_find(const struct probe_program *program, const char *where,
                                           GError **error)
{
    g_autoptr(probe_function_t) function = g_new0(struct probe_function, 1);
    struct search search = {.program = program, .function = function};

    function->copies = g_array_new(false, false, sizeof(struct probe_copy));
    if (!parse_where(function, where, error))
        return NULL;
    for (guint i = 0; i < program->units->len; i++) {
        if (!interrupt_check(error))
            return NULL;
        search.unit = g_array_index(program->units, Dwarf_Die, i);
        search_below(&search, &search.unit, NULL, 0);
    }
    if (function->copies->len > 0)
        return g_steal_pointer(&function);
    if (search.seen)
        set_error(error, "%s has no code in %s: it is defined elsewhere, or optimised out", function->name,
                  program->path);
    else
        set_error(error, "the function '%s' is unknown: the debugging information of %s does not name it",
                  function->name, program->path);
    return NULL;
}

void probe_function_free(struct probe_function *function)
{
    g_array_unref(function->copies);
    g_free(function->name);
    g_free(function);
}

/* dwarf_decl_file() takes clang's file 0 of DWARF 5 for "no file". */
static const char *declaring_file(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    size_t count;

    if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, &count) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

/* A row's line, counted from the copy's first; or -1 for a row of another file. */
static int relative_line(struct probe_copy *copy, Dwarf_Line *row)
{
    int first, line;

    if (!row || dwarf_decl_line(&copy->die, &first) != 0 || dwarf_lineno(row, &line) != 0 || line < first)
        return -1;

    const char *file = declaring_file(&copy->die);
    const char *row_file = dwarf_linesrc(row, NULL, NULL);

    /* Two entries of the file table may spell one file, one of them with its folder. */
    if (!file || !row_file || !(g_str_has_suffix(file, row_file) || g_str_has_suffix(row_file, file)))
        return -1;
    return line - first;
}

static int relative_call_line(struct probe_copy *copy, Dwarf_Die *call)
{
    uint64_t line;
    int first;

    if (!probe_die_number(call, DW_AT_call_line, &line) || dwarf_decl_line(&copy->die, &first) != 0 ||
        line < (uint64_t)first)
        return -1;
    return (int)(line - first);
}

/* Gathers the inlined calls that a scope's own text makes. */
static void list_inlined_calls(Dwarf_Die *scope, GArray *calls, unsigned depth)
{
    Dwarf_Die child;

    for (bool more = probe_first_child(scope, &child); more; more = probe_next_child(&child)) {
        if (dwarf_tag(&child) == DW_TAG_inlined_subroutine)
            g_array_append_val(calls, child);
        else if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < PROBE_MAX_NESTING)
            list_inlined_calls(&child, calls, depth + 1);
    }
}

int probe_copy_line_at(struct probe_copy *copy, uint64_t address)
{
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(Dwarf_Die));

    list_inlined_calls(&copy->die, calls, 0);
    for (guint i = 0; i < calls->len; i++)
        if (dwarf_haspc(&g_array_index(calls, Dwarf_Die, i), address) == 1)
            return relative_call_line(copy, &g_array_index(calls, Dwarf_Die, i));
    return relative_line(copy, dwarf_getsrc_die(&copy->unit, address));
}

/* A function that is inlined in itself has several copies at one address. The last, innermost one wins. */
static void add_point(GArray *points, struct probe_copy *copy, uint64_t address)
{
    struct probe_point point = {.address = address, .copy = copy};
    guint place = points->len;

    while (place > 0 && g_array_index(points, struct probe_point, place - 1).address > address)
        place--;
    if (place > 0 && g_array_index(points, struct probe_point, place - 1).address == address)
        g_array_index(points, struct probe_point, place - 1) = point;
    else
        g_array_insert_val(points, place, point);
}

/* Notes in `nearest` the closest line that does have code. */
static void add_if_on_line(GArray *points, struct probe_point point, int line, int wanted, int *nearest)
{
    if (line == wanted)
        add_point(points, point.copy, point.address);
    if (line >= 0 && (*nearest < 0 || abs(line - wanted) <= abs(*nearest - wanted)))
        *nearest = line;
}

static void add_line_points(GArray *points, struct probe_copy *copy, int wanted, int *nearest)
{
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(Dwarf_Die));
    struct probe_point point = {.copy = copy};
    Dwarf_Lines *lines;
    size_t count;

    if (dwarf_getsrclines(&copy->unit, &lines, &count) != 0)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(lines, i);
        bool is_statement, ends_sequence;

        if (dwarf_lineaddr(row, &point.address) == 0 && dwarf_linebeginstatement(row, &is_statement) == 0 &&
            dwarf_lineendsequence(row, &ends_sequence) == 0 && is_statement && !ends_sequence &&
            dwarf_haspc(&copy->die, point.address) == 1)
            add_if_on_line(points, point, relative_line(copy, row), wanted, nearest);
    }
    /* A line that only calls an inlined function has no row of its own. */
    list_inlined_calls(&copy->die, calls, 0);
    for (guint i = 0; i < calls->len; i++) {
        Dwarf_Die *call = &g_array_index(calls, Dwarf_Die, i);

        if (find_entry(call, &point.address))
            add_if_on_line(points, point, relative_call_line(copy, call), wanted, nearest);
    }
}

GArray *probe_function_points(const struct probe_function *function, GError **error)
{
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(struct probe_point));
    int nearest = -1;

    for (guint i = 0; i < function->copies->len; i++) {
        struct probe_copy *copy = &g_array_index(function->copies, struct probe_copy, i);

        if (function->line > 0)
            add_line_points(points, copy, (int)function->line, &nearest);
        else if (!function->has_offset)
            add_point(points, copy, copy->body);
        else if (dwarf_haspc(&copy->die, copy->entry + function->offset) == 1)
            add_point(points, copy, copy->entry + function->offset);
    }
    if (points->len > 0)
        return g_steal_pointer(&points);
    if (function->has_offset)
        set_error(error, "%s+%" PRIu64 " is outside the function", function->name, function->offset);
    else if (nearest < 0)
        set_error(error, "the line table has nothing for %s", function->name);
    else
        set_error(error,
                  "%s:%" PRIu64 " has no code; LINE counts from the function's first line, and the nearest "
                  "with code is %s:%d",
                  function->name, function->line, function->name, nearest);
    return NULL;
}
