#include "harness/samples/source/scopes.h"

#include <dwarf.h>

#include "harness/system/sort.h"

/* These bound the work on damaged DWARF. */
#define MAX_NESTING 256
#define MAX_OVERLAPS_SEARCHED 4096

struct scope {
    Dwarf_Die die;
    GArray *spans; /* of the scopes just inside it; NULL until they are needed */
};

struct span {
    uint64_t start, end;
    uint64_t reach; /* the greatest end of this span and all before it */
    struct scope *scope;
};

struct scopes {
    uint64_t code_start;
    GArray *units; /* of struct span */
    GPtrArray *all;
};

static void scope_destroy(gpointer data)
{
    struct scope *scope = data;

    g_clear_pointer(&scope->spans, g_array_unref);
    g_free(scope);
}

static GArray *spans_create(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct span));
}

static void add_spans(struct scopes *scopes, GArray *spans, Dwarf_Die *die)
{
    struct span span = {0};
    Dwarf_Addr base;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &span.start, &span.end)) > 0;) {
        if (span.start < scopes->code_start || span.start >= span.end)
            continue;
        if (!span.scope) {
            span.scope = g_memdup2(&(struct scope){.die = *die}, sizeof *span.scope);
            g_ptr_array_add(scopes->all, span.scope);
        }
        g_array_append_val(spans, span);
    }
}

static void index_spans(GArray *spans)
{
    uint64_t reach = 0;

    sort_unless_sorted(spans, compare_addresses);
    for (size_t i = 0; i < spans->len; i++) {
        struct span *span = &g_array_index(spans, struct span, i);

        span->reach = reach = MAX(reach, span->end);
    }
}

/* A function may be defined anywhere, even inside another. An inlined call is in a block of its caller. */
static bool may_hold(int tag, int wanted)
{
    if (wanted == DW_TAG_subprogram)
        return tag != DW_TAG_inlined_subroutine;
    return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static void gather(struct scopes *scopes, GArray *spans, Dwarf_Die *parent, int wanted, unsigned depth)
{
    Dwarf_Die die;

    if (depth == MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);

        if (tag == wanted)
            add_spans(scopes, spans, &die);
        if (may_hold(tag, wanted))
            gather(scopes, spans, &die, wanted, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* Of a split unit, the skeleton has the ranges and the .dwo file has the functions. */
static GArray *spans_inside(struct scopes *scopes, struct scope *scope, bool is_unit)
{
    Dwarf_Die split = {0};
    uint8_t type = 0;

    if (scope->spans)
        return scope->spans;
    if (is_unit)
        dwarf_cu_info(scope->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    scope->spans = spans_create();
    gather(scopes, scope->spans, type == DW_UT_skeleton && split.addr ? &split : &scope->die,
           is_unit ? DW_TAG_subprogram : DW_TAG_inlined_subroutine, 0);
    index_spans(scope->spans);
    return scope->spans;
}

/* The shortest span wins. Of equal ones the first does, since a linker keeps the first copy of a function. */
static struct scope *find_scope(GArray *spans, uint64_t address)
{
    const struct span *all = (const struct span *)spans->data, *best = NULL;
    size_t count = count_at_or_below(spans, address);

    for (size_t i = count; i > 0 && all[i - 1].reach > address && count - i < MAX_OVERLAPS_SEARCHED; i--) {
        const struct span *span = &all[i - 1];

        if (span->end > address && (!best || span->end - span->start <= best->end - best->start))
            best = span;
    }
    return best ? best->scope : NULL;
}

/* clang writes no .debug_aranges, so each unit is asked for its own ranges. */
struct scopes *scopes_create(Dwarf *dwarf, uint64_t code_start)
{
    struct scopes *scopes = g_new(struct scopes, 1);
    Dwarf_Die die;
    uint8_t type;

    *scopes = (struct scopes){code_start, spans_create(), g_ptr_array_new_with_free_func(scope_destroy)};
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            add_spans(scopes, scopes->units, &die);
    index_spans(scopes->units);
    return scopes;
}

void scopes_destroy(struct scopes *scopes)
{
    g_array_unref(scopes->units);
    g_ptr_array_unref(scopes->all);
    g_free(scopes);
}

void scopes_at(struct scopes *scopes, uint64_t address, GArray *dies)
{
    g_array_set_size(dies, 0);
    for (struct scope *scope = find_scope(scopes->units, address); scope && dies->len < MAX_NESTING;
         scope = find_scope(spans_inside(scopes, scope, dies->len == 1), address))
        g_array_append_val(dies, scope->die);
}
