#include "harness/commands/probe/entry_value.h"

#include "harness/commands/probe/function.h"

/* What a walk looks for, and what it found. */
struct wanted {
    uint64_t address;
    Dwarf_Die found;
};

/* DWARF 4 has the same entries and attributes as GNU extensions. */
static bool either_attribute(Dwarf_Die *die, unsigned standard, unsigned gnu, Dwarf_Attribute *attribute)
{
    return dwarf_attr(die, standard, attribute) || dwarf_attr(die, gnu, attribute);
}

static bool is_call_site(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_call_site || dwarf_tag(die) == DW_TAG_GNU_call_site;
}

static bool is_another_function(Dwarf_Die *die, void *data)
{
    struct wanted *wanted = data;

    wanted->found = *die;
    return dwarf_tag(die) != DW_TAG_subprogram || dwarf_haspc(die, wanted->address) != 1;
}

static bool is_another_call(Dwarf_Die *die, void *data)
{
    struct wanted *wanted = data;
    Dwarf_Attribute attribute;
    Dwarf_Addr return_address;

    wanted->found = *die;
    return !is_call_site(die) || !either_attribute(die, DW_AT_call_return_pc, DW_AT_low_pc, &attribute) ||
           dwarf_formaddr(&attribute, &return_address) != 0 || return_address != wanted->address;
}

static bool is_no_tail_call(Dwarf_Die *die, void *data G_GNUC_UNUSED)
{
    Dwarf_Attribute attribute;

    return !either_attribute(die, DW_AT_call_tail_call, DW_AT_GNU_tail_call, &attribute);
}

static bool find_caller(const struct probe_context *context, struct probe_context *caller)
{
    if (!context->sample || context->frame + 1 >= context->stack->count)
        return false;

    const struct frame *frame = &context->stack->frames[context->frame + 1];
    struct wanted wanted = {.address = frame->pc - 1 - context->bias};

    for (guint i = 0; frame->kind == FRAME_RETURN && i < context->program->units->len; i++) {
        Dwarf_Die *unit = &g_array_index(context->program->units, Dwarf_Die, i);

        if (dwarf_haspc(unit, wanted.address) == 1 && !probe_walk(unit, is_another_function, &wanted)) {
            *caller = *context;
            caller->frame++;
            caller->address = wanted.address;
            caller->subprogram = wanted.found;
            return true;
        }
    }
    return false;
}

static const char *symbol_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *symbol = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

    return symbol ? symbol : dwarf_diename(function);
}

/* After a tail call, the caller's arguments were for another function, or for an earlier turn of this one. */
static bool entered_directly(const struct probe_context *context, Dwarf_Die *call)
{
    Dwarf_Die function = context->subprogram;
    Dwarf_Attribute attribute;
    Dwarf_Die target;

    if (!either_attribute(call, DW_AT_call_origin, DW_AT_abstract_origin, &attribute) ||
        !dwarf_formref_die(&attribute, &target) || !probe_walk(&function, is_no_tail_call, NULL))
        return false;
    if (target.addr == function.addr)
        return true;

    /*
     * A call to another file's function, or to one that is also inlined, names an entry without code. Only
     * the symbol table tells that function from a clone such as f.part.0, which it may have jumped to.
     */
    const char *running = dwfl_module_addrname(context->program->module, context->address);

    return !dwarf_hasattr(&target, DW_AT_low_pc) && !dwarf_hasattr(&target, DW_AT_ranges) && running &&
           g_strcmp0(symbol_of(&target), running) == 0;
}

bool probe_entry_value(const struct probe_context *context, uint64_t number, struct probe_context *caller,
                       struct probe_expression *passed)
{
    Dwarf_Die parameter;

    if (!find_caller(context, caller))
        return false;

    struct wanted call = {.address = caller->address + 1};

    if (probe_walk(&caller->subprogram, is_another_call, &call) || !entered_directly(context, &call.found))
        return false;
    for (bool more = probe_first_child(&call.found, &parameter); more; more = probe_next_child(&parameter)) {
        Dwarf_Attribute attribute;
        uint64_t passed_in;

        if (dwarf_attr(&parameter, DW_AT_location, &attribute) &&
            probe_expression_select(caller, &attribute, passed, NULL) &&
            probe_expression_is_register(passed, &passed_in) && passed_in == number)
            return either_attribute(&parameter, DW_AT_call_value, DW_AT_GNU_call_site_value, &attribute) &&
                   probe_expression_select(caller, &attribute, passed, NULL);
    }
    return false;
}
