#include "harness/commands/probe/object.h"

#include "harness/commands/probe/scope.h"

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    if (!probe_die_reference(die, DW_AT_type, type) || dwarf_peel_type(type, type) != 0)
        return false;
    /* With -fdebug-types-section, a stub names the unit that has the type. */
    probe_die_reference(type, DW_AT_signature, type);
    return true;
}

static bool take_type_of(struct probe_object *object, Dwarf_Die die, GError **error)
{
    object->dimension = 0;
    object->bit_field = 0;
    return type_of(&die, &object->type) || probe_fail(error, PROBE_UNKNOWN, "its type is void");
}

static enum probe_shape shape_of_number(Dwarf_Die *type)
{
    uint64_t encoding = DW_ATE_signed;
    Dwarf_Die underlying;

    if (!probe_die_number(type, DW_AT_encoding, &encoding) && type_of(type, &underlying))
        probe_die_number(&underlying, DW_AT_encoding, &encoding);
    if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
        return SHAPE_SIGNED;
    if (encoding == DW_ATE_float)
        return SHAPE_FLOAT;
    return encoding == DW_ATE_complex_float || encoding == DW_ATE_decimal_float ? SHAPE_OTHER
                                                                                : SHAPE_UNSIGNED;
}

static bool is_reference(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_reference_type || dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

enum probe_shape probe_object_shape(struct probe_object *object)
{
    switch (dwarf_tag(&object->type)) {
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        return shape_of_number(&object->type);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return SHAPE_POINTER;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return SHAPE_RECORD;
    case DW_TAG_array_type:
        return SHAPE_ARRAY;
    default:
        return SHAPE_OTHER;
    }
}

/* False if the array has no such dimension. The length is 0 where it is not a constant. */
static bool dimension_length(Dwarf_Die *array, unsigned dimension, uint64_t *length)
{
    Dwarf_Die range;

    for (bool more = probe_first_child(array, &range); more; more = probe_next_child(&range)) {
        if (dwarf_tag(&range) != DW_TAG_subrange_type || dimension-- > 0)
            continue;
        if (probe_die_number(&range, DW_AT_upper_bound, length))
            ++*length;
        else if (!probe_die_number(&range, DW_AT_count, length))
            *length = 0;
        return true;
    }
    return false;
}

uint64_t probe_object_length(struct probe_object *array)
{
    uint64_t length;

    return dimension_length(&array->type, array->dimension, &length) ? length : 0;
}

/* Gives an array the type of its elements, which may be its own rows. */
static bool take_element_type(struct probe_object *array, GError **error)
{
    uint64_t length;

    return dimension_length(&array->type, ++array->dimension, &length) ||
           take_type_of(array, array->type, error);
}

uint64_t probe_object_bits(const struct probe_context *context, struct probe_object *object)
{
    struct probe_object element = *object;
    uint64_t count = 1;
    uint64_t size;

    if (object->bit_field)
        return object->bit_field;
    for (unsigned depth = 0; probe_object_shape(&element) == SHAPE_ARRAY; depth++) {
        count *= probe_object_length(&element);
        if (depth > PROBE_MAX_NESTING || !take_element_type(&element, NULL))
            return 0;
    }
    if (!probe_die_number(&element.type, DW_AT_byte_size, &size))
        size = probe_object_shape(&element) == SHAPE_POINTER ? context->program->arch->word_size : 0;
    return 8 * size * count;
}

bool probe_object_place(const struct probe_context *context, struct probe_object *object, uint64_t bit_offset,
                        struct probe_place *place, GError **error)
{
    bit_offset += object->bit_offset;
    if (!object->is_in_variable)
        *place = (struct probe_place){
            .kind = PLACE_MEMORY, .term = object->address, .bit_offset = bit_offset, .bit_count = UINT64_MAX};
    else if (!probe_locate(context, &object->variable, bit_offset, place, error))
        return false;
    if (place->kind == PLACE_MEMORY) {
        /* A negative index makes the offset negative. */
        place->term.addend += (int64_t)place->bit_offset >> 3;
        place->bit_offset %= 8;
    }
    return true;
}

bool probe_object_read(const struct probe_context *context, struct probe_object *object, uint64_t bit_offset,
                       unsigned bit_count, uint64_t *value, GError **error)
{
    *value = 0;
    for (unsigned done = 0; done < bit_count;) {
        struct probe_place place;

        if (!probe_object_place(context, object, bit_offset + done, &place, error))
            return false;
        if (place.kind == PLACE_POINTER)
            return probe_fail(error, PROBE_OPTIMISED_OUT, "only what it points at still exists");

        bool is_big_endian = context->program->arch->is_big_endian;
        unsigned count = MIN(MIN(bit_count - done, place.bit_count), 64 - place.bit_offset);
        uint64_t size = (place.bit_offset + count + 7) / 8, shift = probe_value_shift(context, &place, count);

        if (place.kind == PLACE_MEMORY) {
            shift = is_big_endian ? 8 * size - place.bit_offset - count : place.bit_offset;
            if (!probe_load(context, &place.term, size, error))
                return false;
        }
        *value |= probe_low_bits(place.term.addend >> shift, count)
                  << (is_big_endian ? bit_count - done - count : done);
        done += count;
    }
    return true;
}

static bool follow_pointer(const struct probe_context *context, struct probe_object *object, GError **error)
{
    unsigned word_size = context->program->arch->word_size;
    struct probe_object target = *object;
    struct probe_place place;

    if (!take_type_of(&target, object->type, error) || !probe_object_place(context, object, 0, &place, error))
        return false;
    target.is_in_variable = place.kind == PLACE_POINTER;
    target.variable = place.target;
    target.bit_offset = target.is_in_variable ? 8 * place.term.addend : 0;
    target.address = place.term;
    if (!target.is_in_variable && (place.bit_offset != 0 || place.bit_count < 8 * word_size))
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE, "the pointer is split over several places");
    if (place.kind == PLACE_MEMORY && !probe_load(context, &target.address, word_size, error))
        return false;
    *object = target;
    return true;
}

bool probe_object_enter_element(const struct probe_context *context, struct probe_object *object,
                                int64_t index, GError **error)
{
    enum probe_shape shape = probe_object_shape(object);
    uint64_t length = shape == SHAPE_ARRAY ? probe_object_length(object) : 0;

    if (shape != SHAPE_ARRAY && shape != SHAPE_POINTER)
        return probe_fail(error, PROBE_UNKNOWN,
                          "[%" PRId64 "] follows what is neither an array nor a pointer", index);
    /* Old code ends a struct with an array of one, and allocates more. */
    if (length > 1 && (uint64_t)index >= length)
        return probe_fail(error, PROBE_UNKNOWN, "the array has %" PRIu64 " elements", length);
    if (!(shape == SHAPE_ARRAY ? take_element_type(object, error) : follow_pointer(context, object, error)))
        return false;

    uint64_t stride = probe_object_bits(context, object);

    if (stride == 0 && index != 0)
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE, "the size of its elements is not a constant");
    object->bit_offset += index * stride;
    return true;
}

bool probe_object_enter_string(const struct probe_context *context, struct probe_object *object,
                               GError **error)
{
    enum probe_shape shape = probe_object_shape(object);
    bool leads_on = shape == SHAPE_ARRAY || shape == SHAPE_POINTER;

    if (leads_on && !probe_object_enter_element(context, object, 0, error))
        return false;
    if (!leads_on || probe_object_bits(context, object) != 8)
        return probe_fail(error, PROBE_UNKNOWN, "a string is an array of characters, or a pointer to them");
    return true;
}

bool probe_is_data_member(Dwarf_Die *member)
{
    return dwarf_tag(member) == DW_TAG_inheritance ||
           (dwarf_tag(member) == DW_TAG_member && !dwarf_hasattr(member, DW_AT_declaration));
}

/* DWARF 2 writes even a constant offset as an expression. */
static bool member_byte_offset(Dwarf_Die *member, uint64_t *offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;

    *offset = 0;
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute) ||
        dwarf_formudata(&attribute, offset) == 0)
        return true;
    if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1)
        return false;
    *offset = operations->number;
    return operations->atom == DW_OP_plus_uconst;
}

static bool is_big_endian(Dwarf_Die *die)
{
    return elf_getident(dwarf_getelf(dwarf_cu_getdwarf(die->cu)), NULL)[EI_DATA] == ELFDATA2MSB;
}

bool probe_object_enter_member(struct probe_object *object, Dwarf_Die *member, GError **error)
{
    uint64_t offset, size;

    if (!member_byte_offset(member, &offset))
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE, "it is in a virtual base class");
    if (!take_type_of(object, *member, error))
        return false;
    object->bit_offset += 8 * offset;
    if (!probe_die_number(member, DW_AT_bit_size, &object->bit_field))
        return true;
    if (probe_die_number(member, DW_AT_data_bit_offset, &offset))
        object->bit_offset += offset;
    /* The older attribute counts from the storage unit's highest bit (DWARF 3, section 5.6.6). */
    else if (probe_die_number(member, DW_AT_bit_offset, &offset) &&
             (probe_die_number(member, DW_AT_byte_size, &size) ||
              probe_die_number(&object->type, DW_AT_byte_size, &size)))
        object->bit_offset += is_big_endian(member) ? offset : 8 * size - offset - object->bit_field;
    return true;
}

/* Own members hide those of base classes and anonymous members. Sets no error if the name is absent. */
static bool enter_named_member(struct probe_object *object, const char *name, unsigned *budget,
                               GError **error)
{
    Dwarf_Die member;

    for (bool more = probe_first_child(&object->type, &member); more; more = probe_next_child(&member))
        if (probe_is_data_member(&member) && probe_die_is_named(&member, name))
            return probe_object_enter_member(object, &member, error);
    for (bool more = probe_first_child(&object->type, &member); more; more = probe_next_child(&member)) {
        struct probe_object inner = *object;

        if (!probe_is_data_member(&member) || dwarf_diename(&member) || *budget == 0)
            continue;
        --*budget;
        if (probe_object_enter_member(&inner, &member, NULL) &&
            enter_named_member(&inner, name, budget, NULL)) {
            *object = inner;
            return true;
        }
    }
    return false;
}

static bool take_member_step(const struct probe_context *context, struct probe_object *object,
                             const struct probe_step *step, GError **error)
{
    enum probe_shape shape = probe_object_shape(object);
    bool leads_on = shape == SHAPE_POINTER || shape == SHAPE_ARRAY;
    unsigned budget = 10 * PROBE_MAX_NESTING;

    if (step->kind == STEP_MEMBER && leads_on)
        return probe_fail(error, PROBE_UNKNOWN, ".%s follows a pointer or an array; write ->%s", step->member,
                          step->member);
    if (step->kind == STEP_POINTED_MEMBER && shape == SHAPE_RECORD)
        return probe_fail(error, PROBE_UNKNOWN, "->%s follows what is not a pointer; write .%s", step->member,
                          step->member);
    if (leads_on && !probe_object_enter_element(context, object, 0, error))
        return false;
    if (probe_object_shape(object) != SHAPE_RECORD)
        return probe_fail(error, PROBE_UNKNOWN, "%s follows what is not a struct, class or union",
                          step->member);

    const char *type = dwarf_diename(&object->type) ? dwarf_diename(&object->type) : "its type";

    if (dwarf_hasattr(&object->type, DW_AT_declaration))
        return probe_fail(error, PROBE_UNKNOWN, "%s is an incomplete type here", type);
    if (enter_named_member(object, step->member, &budget, error))
        return true;
    return *error ? false : probe_fail(error, PROBE_UNKNOWN, "%s has no member %s", type, step->member);
}

bool probe_object_resolve(const struct probe_context *context, const struct probe_point *point,
                          const struct probe_argument *argument, struct probe_object *object, GError **error)
{
    *object = (struct probe_object){.is_in_variable = true};
    if (!probe_scope_find(context->program, point, argument->variable, &object->variable, error) ||
        !take_type_of(object, object->variable, error))
        return false;
    for (guint i = 0;; i++) {
        /* A C++ reference stands for what it refers to. */
        if (is_reference(&object->type) && !follow_pointer(context, object, error))
            return false;
        if (i == argument->steps->len)
            return true;

        const struct probe_step *step = &g_array_index(argument->steps, struct probe_step, i);

        if (!(step->kind == STEP_INDEX ? probe_object_enter_element(context, object, step->index, error)
                                       : take_member_step(context, object, step, error)))
            return false;
    }
}
