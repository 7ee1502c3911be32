#include "harness/commands/probe/fetch.h"

#include "arch/probe.h"

/* The kernel's MAX_ARRAY_LEN. */
#define MAX_FETCHED_ELEMENTS 64

static int64_t signed_offset(const struct probe_context *context, uint64_t offset)
{
    return probe_sign_extend(offset, 8 * context->program->arch->word_size);
}

/* Spells the memory at the address that a term computes. */
static char *spell_memory(const struct probe_context *context, const struct probe_term *term)
{
    const struct arch *arch = context->program->arch;
    uint64_t first = term->load_count ? term->load_offsets[0] : term->addend;
    uint64_t file_offset = 0;
    GString *text = g_string_new(NULL);

    if (term->base == BASE_REGISTER) {
        g_string_printf(text, "%+" PRId64 "(%%%s)", signed_offset(context, first),
                        arch_probe_name(arch, term->base_register));
    } else if (term->base == BASE_LOAD_BIAS) {
        /* The kernel adds this to the probe's address less the probe's file offset, whatever the segment. */
        probe_program_code_offset(context->program, context->address, &file_offset);
        g_string_printf(text, "@+0x%" PRIx64, first - (context->address - file_offset));
    } else {
        g_string_printf(text, "@0x%" PRIx64, first);
    }
    for (unsigned i = 1; i <= term->load_count; i++) {
        uint64_t offset = i < term->load_count ? term->load_offsets[i] : term->addend;
        g_autofree char *opening = g_strdup_printf("%+" PRId64 "(", signed_offset(context, offset));

        g_string_append_c(g_string_prepend(text, opening), ')');
    }
    return g_string_free(text, false);
}

static bool spell_value(const struct probe_context *context, struct probe_term term, char **text,
                        GError **error)
{
    if (term.addend != 0 || (term.base != BASE_REGISTER && term.load_count == 0))
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE,
                          "its value is stored nowhere but is a sum, and the fetch syntax cannot add");
    if (term.load_count == 0) {
        *text = g_strconcat("%", arch_probe_name(context->program->arch, term.base_register), NULL);
        return true;
    }
    term.addend = term.load_offsets[--term.load_count];
    *text = spell_memory(context, &term);
    return true;
}

static bool is_fetch_width(uint64_t bits)
{
    return bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

static char *spell_type(struct probe_object *object, uint64_t bits, const char *asked)
{
    if (asked && asked[1])
        return g_strdup(asked);
    return g_strdup_printf("%c%" PRIu64,
                           asked                                        ? *asked
                           : probe_object_shape(object) == SHAPE_SIGNED ? 's'
                                                                        : 'x',
                           bits);
}

/*
 * Bits that do not start a word or fill a type. In memory, the container is aligned as the member's type is.
 */
static bool spell_bit_field(const struct probe_context *context, struct probe_object *object,
                            struct probe_place *place, uint64_t bits, char **type, GError **error)
{
    uint64_t container = 8 * context->program->arch->word_size;

    if (place->kind == PLACE_MEMORY) {
        container = 8 * (uint64_t)dwarf_bytesize(&object->type);
        if (!is_fetch_width(container))
            container = 8;

        uint64_t within = object->bit_offset % container;

        if (within % 8 == place->bit_offset && within + bits <= container) {
            place->term.addend -= within / 8;
            place->bit_offset = within;
        }
    }
    while (container < place->bit_offset + bits)
        container *= 2;
    /* The kernel counts from the container's lowest bit. */
    if (place->kind == PLACE_MEMORY && context->program->arch->is_big_endian)
        place->bit_offset = container - place->bit_offset - bits;
    if (container > 64)
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE, "the bit field spans more than 8 bytes");
    *type = g_strdup_printf("b%" PRIu64 "@%" PRIu64 "/%" PRIu64, bits, place->bit_offset, container);
    return true;
}

static bool locate_whole(const struct probe_context *context, struct probe_object *object, uint64_t bits,
                         struct probe_place *place, GError **error)
{
    if (!probe_object_place(context, object, 0, place, error))
        return false;
    if (place->kind == PLACE_POINTER)
        return probe_fail(error, PROBE_OPTIMISED_OUT, "only what it points at still exists");
    if (place->bit_count < bits)
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE,
                          "it is split into pieces, and a fetch reads one place");
    return true;
}

static bool fetch_scalar(const struct probe_context *context, struct probe_object *object, const char *asked,
                         struct probe_fetch *fetch, GError **error)
{
    uint64_t bits = probe_object_bits(context, object);
    struct probe_place place;

    if (!locate_whole(context, object, MIN(bits, 64), &place, error))
        return false;
    if (bits == 0 || bits > 64)
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE, "it is not 1 to 8 bytes long; name a part of it");
    if (place.kind == PLACE_VALUE)
        place.bit_offset = probe_value_shift(context, &place, bits);
    if (place.kind == PLACE_VALUE && probe_is_constant(&place.term)) {
        uint64_t value = probe_low_bits(place.term.addend >> place.bit_offset, bits);

        if (probe_object_shape(object) == SHAPE_SIGNED)
            value = probe_sign_extend(value, bits);
        fetch->fetch = g_strdup_printf("\\%" PRId64, (int64_t)value);
        fetch->type = spell_type(object, is_fetch_width(bits) ? bits : 64, asked);
        return true;
    }
    if (place.bit_offset == 0 && is_fetch_width(bits))
        fetch->type = spell_type(object, bits, asked);
    else if (!spell_bit_field(context, object, &place, bits, &fetch->type, error))
        return false;
    /* A narrower type takes the low end of the value. */
    if (place.kind == PLACE_MEMORY && context->program->arch->is_big_endian && *fetch->type != 'b')
        place.term.addend += (bits - MIN(bits, g_ascii_strtoull(fetch->type + 1, NULL, 10))) / 8;
    if (place.kind == PLACE_VALUE)
        return spell_value(context, place.term, &fetch->fetch, error);
    fetch->fetch = spell_memory(context, &place.term);
    return true;
}

static bool fetch_memory(const struct probe_context *context, struct probe_object *object, uint64_t bits,
                         struct probe_fetch *fetch, GError **error)
{
    struct probe_place place;

    if (!locate_whole(context, object, bits, &place, error))
        return false;
    if (place.kind != PLACE_MEMORY)
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE, "it is not in memory; name one element");
    fetch->fetch = spell_memory(context, &place.term);
    return true;
}

static bool fetch_array(const struct probe_context *context, struct probe_object *array, const char *asked,
                        struct probe_fetch *fetch, GError **error)
{
    uint64_t length = probe_object_length(array);
    struct probe_object element = *array;

    if (!probe_object_enter_element(context, &element, 0, error) ||
        !fetch_memory(context, array, probe_object_bits(context, array), fetch, error))
        return false;

    uint64_t bits = probe_object_bits(context, &element);

    if (length == 0 || length > MAX_FETCHED_ELEMENTS || !is_fetch_width(bits))
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE,
                          "a fetch takes an array of up to %d numbers, of a fixed length; name one element",
                          MAX_FETCHED_ELEMENTS);

    g_autofree char *element_type = spell_type(&element, bits, asked);

    fetch->type = g_strdup_printf("%s[%" PRIu64 "]", element_type, length);
    return true;
}

bool probe_fetch_make(const struct probe_context *context, struct probe_object *object, const char *type,
                      struct probe_fetch *fetch, GError **error)
{
    if (g_strcmp0(type, "string") == 0) {
        fetch->type = g_strdup(type);
        return probe_object_enter_string(context, object, error) &&
               fetch_memory(context, object, 8, fetch, error);
    }
    if (probe_object_shape(object) == SHAPE_ARRAY)
        return fetch_array(context, object, type, fetch, error);
    return fetch_scalar(context, object, type, fetch, error);
}

void probe_fetch_clear(struct probe_fetch *fetch)
{
    g_free(fetch->fetch);
    g_free(fetch->type);
}
