#include "harness/results/part.h"

#include "harness/system/message.h"

void *part_new(const struct schema *schema)
{
    struct part *part = g_rc_box_alloc0(schema->size);

    part->schema = schema;
    return part;
}

void *part_hold(const void *part)
{
    return g_rc_box_acquire((void *)part);
}

static void clear_part(gpointer data)
{
    struct part *part = data;

    for (const struct field *field = part->schema->fields; field->name; field++)
        if (field->type->clear)
            field->type->clear((char *)part + field->offset);
    json_decref(part->others);
}

void part_release(void *part)
{
    if (part)
        g_rc_box_release_full(part, clear_part);
}

static bool is_zero(const char *bytes, size_t size)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

json_t *part_to_json(const void *part)
{
    const struct part *header = part;
    json_t *object = json_object();

    for (const struct field *field = header->schema->fields; field->name; field++) {
        const char *member = (const char *)part + field->offset;

        if (field->presence != FIELD_SPARSE || !is_zero(member, field->size))
            json_object_set_new(object, field->name, field->type->write(field, member));
    }
    if (header->others)
        json_object_update_missing(object, header->others);
    return object;
}

static bool read_field(const struct field *field, json_t *object, void *part, GError **error)
{
    json_t *value = json_object_get(object, field->name);
    g_autoptr(GError) inner = NULL;

    if (!value || json_is_null(value))
        return field->presence != FIELD_REQUIRED || fail(error, "\"%s\" is missing", field->name);
    if (field->type->read(field, value, (char *)part + field->offset, &inner))
        return true;
    return inner ? fail(error, "%s", inner->message)
                 : fail(error, "\"%s\" is not %s", field->name, field->type->description);
}

void *part_from_json(const struct schema *schema, json_t *object, GError **error)
{
    if (!json_is_object(object)) {
        set_error(error, "it is not an object");
        return NULL;
    }

    struct part *part = part_new(schema);

    part->others = json_copy(object);
    for (const struct field *field = schema->fields; field->name; field++) {
        if (!read_field(field, object, part, error)) {
            part_release(part);
            return NULL;
        }
        json_object_del(part->others, field->name);
    }
    if (!json_object_size(part->others))
        g_clear_pointer(&part->others, json_decref);
    return part;
}

void *parts_add_new(GPtrArray **list, const struct schema *schema)
{
    return list_add(list, part_new(schema), part_release);
}

void parts_add(GPtrArray **list, const void *part)
{
    list_add(list, part_hold(part), part_release);
}

void parts_add_all(GPtrArray **list, const GPtrArray *others)
{
    list_foreach (const void, part, others)
        parts_add(list, part);
}

char *part_text(const char *text)
{
    return text ? g_utf8_make_valid(text, -1) : NULL;
}

void texts_add(GPtrArray **list, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    list_add(list, part_text(text), g_free);
}

bool texts_contain(const GPtrArray *list, const char *text)
{
    return list && g_ptr_array_find_with_equal_func((GPtrArray *)list, text, g_str_equal, NULL);
}

void texts_add_once(GPtrArray **list, const char *text)
{
    if (!texts_contain(*list, text))
        texts_add(list, "%s", text);
}

static gint compare_texts(gconstpointer left, gconstpointer right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void texts_sort(GPtrArray *list)
{
    if (list)
        g_ptr_array_sort(list, compare_texts);
}

struct pair *pairs_find(const GPtrArray *pairs, const char *name)
{
    list_foreach (struct pair, pair, pairs)
        if (strcmp(pair->name, name) == 0)
            return pair;
    return NULL;
}

struct pair *pairs_obtain(GPtrArray **pairs, const char *name)
{
    struct pair *pair = pairs_find(*pairs, name);

    if (!pair) {
        pair = parts_add_new(pairs, &pair_schema);
        pair->name = part_text(name);
    }
    return pair;
}
