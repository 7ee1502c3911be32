#include "harness/commands/probe/location.h"

#include "harness/commands/probe/expression.h"

static bool fail_as_lost_part(GError **error)
{
    return probe_fail(error, PROBE_OPTIMISED_OUT, "this part of it has no location at this address");
}

static bool fail_as_unreadable(GError **error)
{
    return probe_fail(error, PROBE_NOT_EXPRESSIBLE, "libdw cannot read its location: %s", dwarf_errmsg(-1));
}

/* Makes a value of the word, or less, that starts at the place's bit. */
static bool place_in_block(const struct arch *arch, const Dwarf_Block *block, struct probe_place *place,
                           GError **error)
{
    uint64_t start = place->bit_offset / 8;

    if (start >= block->length)
        return fail_as_lost_part(error);

    uint64_t size = MIN(block->length - start, sizeof place->term.addend);

    place->kind = PLACE_VALUE;
    place->term = probe_constant(load_unsigned(block->data + start, size, arch->is_big_endian));
    place->bit_offset %= 8;
    place->bit_count = MIN(place->bit_count, 8 * size - place->bit_offset);
    if (arch->is_big_endian)
        place->bit_offset = 8 * size - place->bit_offset - place->bit_count;
    return true;
}

/* The variable, or the piece of it, fills the low end of a number of `width` bits. */
static bool place_in_number(const struct arch *arch, uint64_t width, struct probe_place *place,
                            GError **error)
{
    if (arch->is_big_endian ? place->bit_count > width : place->bit_offset >= width)
        return fail_as_lost_part(error);
    place->kind = PLACE_VALUE;
    if (arch->is_big_endian)
        place->bit_offset = 0;
    else
        place->bit_count = MIN(place->bit_count, width - place->bit_offset);
    return true;
}

static bool place_constant(const struct arch *arch, Dwarf_Attribute *value, struct probe_place *place,
                           GError **error)
{
    const char *text = dwarf_formstring(value);
    Dwarf_Block block;
    Dwarf_Word number;

    if (text)
        return place_in_block(arch, &(Dwarf_Block){strlen(text) + 1, (unsigned char *)text}, place, error);
    if (dwarf_formblock(value, &block) == 0)
        return place_in_block(arch, &block, place, error);
    if (dwarf_formudata(value, &number) != 0)
        return fail_as_unreadable(error);
    place->term = probe_constant(number);
    return place_in_number(arch, 8 * sizeof number, place, error);
}

/* `piece` has no piece operation. The place arrives with its bit offset and count. */
static bool place_piece(const struct probe_context *context, struct probe_expression *piece,
                        struct probe_place *place, GError **error)
{
    if (piece->count == 0)
        return fail_as_lost_part(error);

    const Dwarf_Op *last = &piece->operations[piece->count - 1];
    const struct arch *arch = context->program->arch;
    uint64_t number;
    Dwarf_Block block;

    if (last->atom == DW_OP_implicit_value) {
        if (dwarf_getlocation_implicit_value(&piece->attribute, last, &block) != 0)
            return fail_as_unreadable(error);
        return place_in_block(arch, &block, place, error);
    }
    if (last->atom == DW_OP_implicit_pointer || last->atom == DW_OP_GNU_implicit_pointer) {
        place->kind = PLACE_POINTER;
        place->term = probe_constant(last->number2);
        return dwarf_getlocation_die(&piece->attribute, last, &place->target) == 0 ||
               fail_as_unreadable(error);
    }
    if (!probe_evaluate(context, piece, &place->term, error))
        return false;
    place->kind = PLACE_MEMORY;
    if (last->atom != DW_OP_stack_value && !probe_expression_is_register(piece, &number))
        return true;
    return place_in_number(arch, 8 * arch->word_size, place, error);
}

/* In a big-endian number, a bit's place depends on how many follow it. */
static uint64_t bits_from(const struct arch *arch, Dwarf_Die *variable, uint64_t bit_offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    Dwarf_Word size;

    if (!arch->is_big_endian ||
        !dwarf_formref_die(dwarf_attr_integrate(variable, DW_AT_type, &attribute), &type) ||
        dwarf_aggregate_size(&type, &size) != 0 || size > sizeof(uint64_t) || bit_offset >= 8 * size)
        return UINT64_MAX;
    return 8 * size - bit_offset;
}

bool probe_locate(const struct probe_context *context, Dwarf_Die *variable, uint64_t bit_offset,
                  struct probe_place *place, GError **error)
{
    Dwarf_Attribute attribute;
    struct probe_expression whole;
    const struct arch *arch = context->program->arch;

    *place =
        (struct probe_place){.bit_offset = bit_offset, .bit_count = bits_from(arch, variable, bit_offset)};
    if (!dwarf_attr_integrate(variable, DW_AT_location, &attribute)) {
        if (dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
            return place_constant(arch, &attribute, place, error);
        return probe_fail(error, PROBE_OPTIMISED_OUT, "the compiler gave it no location");
    }
    if (!probe_expression_select(context, &attribute, &whole, error))
        return false;

    struct probe_expression piece = whole;

    for (size_t i = 0; i < whole.count; i++) {
        Dwarf_Op *operation = &whole.operations[i];

        if (operation->atom != DW_OP_piece && operation->atom != DW_OP_bit_piece)
            continue;

        uint64_t bits = operation->atom == DW_OP_piece ? 8 * operation->number : operation->number;

        if (place->bit_offset < bits) {
            if (arch->is_big_endian && operation->atom == DW_OP_bit_piece && operation->number2)
                return probe_fail(error, PROBE_NOT_EXPRESSIBLE, "it starts within a big-endian location");
            piece.count = operation - piece.operations;
            place->bit_count = bits - place->bit_offset;
            place->bit_offset += operation->atom == DW_OP_bit_piece ? operation->number2 : 0;
            return place_piece(context, &piece, place, error);
        }
        place->bit_offset -= bits;
        piece.operations = operation + 1;
    }
    if (piece.operations != whole.operations)
        return fail_as_lost_part(error);
    return place_piece(context, &whole, place, error);
}
