#include "harness/commands/probe/value.h"

/* The most members, elements or characters that one value shows. */
#define MAX_PARTS 200

struct printer {
    const struct probe_context *context;
    const char *asked_type;
    GString *text;
    unsigned parts;
    bool read_any;
    GError *first_fault;
};

static void print_object(struct printer *printer, struct probe_object *object);

static void print_fault(struct printer *printer, GError *fault)
{
    g_string_append_printf(printer->text, "<%s>", probe_fault_words(fault));
    if (printer->first_fault)
        g_error_free(fault);
    else
        printer->first_fault = fault;
}

static const char *enumerator_name(Dwarf_Die *type, uint64_t value, uint64_t bits)
{
    Dwarf_Die child;
    uint64_t constant;

    for (bool more = probe_first_child(type, &child); more; more = probe_next_child(&child))
        if (probe_die_number(&child, DW_AT_const_value, &constant) && probe_low_bits(constant, bits) == value)
            return dwarf_diename(&child);
    return NULL;
}

static void print_float(GString *text, uint64_t value, uint64_t bits)
{
    float narrow;
    double wide;

    memcpy(&narrow, &value, sizeof narrow);
    memcpy(&wide, &value, sizeof wide);
    g_string_append_printf(text, "%.*g", bits == 32 ? 9 : 17, bits == 32 ? narrow : wide);
}

static void print_number(struct printer *printer, struct probe_object *object, uint64_t value, uint64_t bits)
{
    enum probe_shape shape = probe_object_shape(object);
    const char *name = enumerator_name(&object->type, value, bits);

    if (printer->asked_type) {
        const char *asked = printer->asked_type;

        shape = *asked == 's' ? SHAPE_SIGNED : *asked == 'u' ? SHAPE_UNSIGNED : SHAPE_OTHER;
        name = NULL;
    }
    if (name)
        g_string_append(printer->text, name);
    else if (shape == SHAPE_SIGNED)
        g_string_append_printf(printer->text, "%" PRId64, probe_sign_extend(value, bits));
    else if (shape == SHAPE_UNSIGNED)
        g_string_append_printf(printer->text, "%" PRIu64, value);
    else if (shape == SHAPE_FLOAT && (bits == 32 || bits == 64))
        print_float(printer->text, value, bits);
    else
        g_string_append_printf(printer->text, "0x%" PRIx64, value);
}

/* What is wider than 64 bits, such as a long double, shows as its bits. */
static bool print_scalar(struct printer *printer, struct probe_object *object, GError **error)
{
    uint64_t bits = probe_object_bits(printer->context, object);
    uint64_t whole = bits, low, high;

    if (printer->asked_type && printer->asked_type[1])
        bits = MIN(bits, g_ascii_strtoull(printer->asked_type + 1, NULL, 10));
    if (bits == 0 || bits > 128)
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE, "unwindiff cannot print a value of its type");

    bool is_big_endian = printer->context->program->arch->is_big_endian;
    uint64_t low_bits = MIN(bits, 64);

    if (!probe_object_read(printer->context, object, is_big_endian ? whole - low_bits : 0, low_bits, &low,
                           error) ||
        !probe_object_read(printer->context, object, is_big_endian ? whole - bits : 64, bits - low_bits,
                           &high, error))
        return false;
    if (bits > 64)
        g_string_append_printf(printer->text, "0x%" PRIx64 "%016" PRIx64, high, low);
    else
        print_number(printer, object, low, bits);
    printer->read_any = true;
    return true;
}

/* False once the value is as long as it may get. */
static bool begin_part(struct printer *printer)
{
    if (!g_str_has_suffix(printer->text->str, "{"))
        g_string_append(printer->text, ", ");
    if (printer->parts++ < MAX_PARTS)
        return true;
    g_string_append(printer->text, "...");
    return false;
}

static void print_members(struct printer *printer, struct probe_object *record)
{
    Dwarf_Die member;

    for (bool more = probe_first_child(&record->type, &member); more; more = probe_next_child(&member)) {
        struct probe_object part = *record;
        GError *fault = NULL;

        if (!probe_is_data_member(&member))
            continue;
        if (!begin_part(printer))
            return;
        if (dwarf_diename(&member))
            g_string_append_printf(printer->text, "%s = ", dwarf_diename(&member));
        if (probe_object_enter_member(&part, &member, &fault))
            print_object(printer, &part);
        else
            print_fault(printer, fault);
    }
}

/* An array whose length is not a constant shows its first element. */
static void print_elements(struct printer *printer, struct probe_object *array)
{
    uint64_t length = probe_object_length(array);

    for (uint64_t i = 0; i < MAX(length, 1) && begin_part(printer); i++) {
        struct probe_object element = *array;
        GError *fault = NULL;

        if (probe_object_enter_element(printer->context, &element, (int64_t)i, &fault))
            print_object(printer, &element);
        else
            print_fault(printer, fault);
    }
    if (length == 0)
        g_string_append(printer->text, ", ...");
}

static void print_object(struct printer *printer, struct probe_object *object)
{
    enum probe_shape shape = probe_object_shape(object);
    GError *fault = NULL;

    if (shape != SHAPE_RECORD && shape != SHAPE_ARRAY) {
        if (!print_scalar(printer, object, &fault))
            print_fault(printer, fault);
        return;
    }
    g_string_append_c(printer->text, '{');
    if (shape == SHAPE_RECORD)
        print_members(printer, object);
    else
        print_elements(printer, object);
    g_string_append_c(printer->text, '}');
}

static char *string_text(const struct probe_context *context, struct probe_object *object, GError **error)
{
    uint64_t room = probe_object_shape(object) == SHAPE_ARRAY ? probe_object_length(object) : 0;
    char characters[MAX_PARTS + 1] = "";
    bool is_whole = false;

    if (!probe_object_enter_string(context, object, error))
        return NULL;
    for (unsigned i = 0; i < MAX_PARTS && !is_whole; i++) {
        uint64_t character;

        if (!probe_object_read(context, object, 8 * i, 8, &character, i == 0 ? error : NULL)) {
            if (i == 0)
                return NULL;
            break;
        }
        characters[i] = (char)character;
        is_whole = character == 0 || i + 1 == room;
    }

    g_autofree char *escaped = g_strescape(characters, NULL);

    return g_strdup_printf("\"%s\"%s", escaped, is_whole ? "" : "...");
}

char *probe_value_text(const struct probe_context *context, struct probe_object *object, const char *type,
                       GError **error)
{
    if (g_strcmp0(type, "string") == 0)
        return string_text(context, object, error);

    struct printer printer = {.context = context, .asked_type = type, .text = g_string_new(NULL)};

    print_object(&printer, object);

    bool failed = printer.first_fault && !printer.read_any;

    if (failed)
        g_propagate_error(error, printer.first_fault);
    else
        g_clear_error(&printer.first_fault);
    return g_string_free(printer.text, failed);
}
