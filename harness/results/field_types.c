#include "harness/results/field_types.h"

#include "harness/results/ranges.h"
#include "harness/results/verdict.h"

#define READER(name)                                                                            \
    static bool read_##name(G_GNUC_UNUSED const struct field *field, json_t *value, void *into, \
                            G_GNUC_UNUSED GError **error)
#define WRITER(name) static json_t *write_##name(G_GNUC_UNUSED const struct field *field, const void *from)

READER(text)
{
    *(char **)into = g_strdup(json_string_value(value));
    return json_is_string(value);
}

WRITER(text)
{
    return json_text(*(char *const *)from);
}

static void clear_text(void *member)
{
    g_free(*(char **)member);
}

const struct field_type text_type = {"a string", read_text, write_text, clear_text};

READER(count)
{
    *(uint64_t *)into = json_integer_value(value);
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

WRITER(count)
{
    return json_integer((json_int_t) * (const uint64_t *)from);
}

const struct field_type count_type = {"a count", read_count, write_count, NULL};

READER(address)
{
    const char *text = json_string_value(value) ?: "";

    return g_str_has_prefix(text, "0x") &&
           g_ascii_string_to_unsigned(text + 2, 16, 0, G_MAXUINT64, into, NULL);
}

WRITER(address)
{
    return json_address(*(const uint64_t *)from);
}

const struct field_type address_type = {"an address", read_address, write_address, NULL};

READER(flag)
{
    *(bool *)into = json_is_true(value);
    return json_is_boolean(value);
}

WRITER(flag)
{
    return json_boolean(*(const bool *)from);
}

const struct field_type flag_type = {"true or false", read_flag, write_flag, NULL};

READER(share)
{
    *(double *)into = json_number_value(value);
    return json_is_number(value);
}

WRITER(share)
{
    return json_real(*(const double *)from);
}

const struct field_type share_type = {"a number", read_share, write_share, NULL};

READER(optional)
{
    struct optional *optional = into;

    *optional = optional_of(json_is_true(value));
    if (field->type == &optional_flag_type)
        return json_is_boolean(value);
    return (field->type == &optional_count_type ? read_count : read_address)(field, value, &optional->value,
                                                                             error);
}

WRITER(optional)
{
    const struct optional *optional = from;

    if (!optional->is_given)
        return json_null();
    if (field->type == &optional_flag_type)
        return json_boolean(optional->value);
    return (field->type == &optional_count_type ? write_count : write_address)(field, &optional->value);
}

const struct field_type optional_count_type = {"a count", read_optional, write_optional, NULL};
const struct field_type optional_address_type = {"an address", read_optional, write_optional, NULL};
const struct field_type optional_flag_type = {"true or false", read_optional, write_optional, NULL};

READER(ranges)
{
    return (*(GArray **)into = ranges_parse(json_string_value(value)));
}

WRITER(ranges)
{
    g_autofree char *text = ranges_describe(*(GArray *const *)from);

    return json_string(text);
}

static void clear_ranges(void *member)
{
    g_clear_pointer((GArray **)member, g_array_unref);
}

const struct field_type ranges_type = {"a range list", read_ranges, write_ranges, clear_ranges};

READER(outcome)
{
    return (*(enum outcome *)into = outcome_by_name(json_string_value(value))) != OUTCOME_COUNT;
}

WRITER(outcome)
{
    return json_string(outcome_name(*(const enum outcome *)from));
}

const struct field_type outcome_type = {"a known outcome", read_outcome, write_outcome, NULL};

READER(cause)
{
    return (*(enum cause *)into = cause_by_name(json_string_value(value))) != CAUSE_COUNT;
}

WRITER(cause)
{
    enum cause cause = *(const enum cause *)from;

    return cause ? json_string(cause_name(cause)) : json_null();
}

const struct field_type cause_type = {"a known cause", read_cause, write_cause, NULL};

READER(counts)
{
    const char *name;
    json_t *count;

    json_object_foreach (value, name, count) {
        size_t index = field->type == &outcome_counts_type ? outcome_by_name(name) : cause_by_name(name);

        if (index >= field->size / sizeof(uint64_t) ||
            !read_count(field, count, (uint64_t *)into + index, error))
            return false;
    }
    return json_is_object(value);
}

WRITER(counts)
{
    const uint64_t *counts = from;
    json_t *object = json_object();

    for (size_t i = 0; i < field->size / sizeof *counts; i++)
        if (counts[i])
            json_object_set_new(object, field->type == &outcome_counts_type ? outcome_name(i) : cause_name(i),
                                write_count(field, &counts[i]));
    return object;
}

const struct field_type outcome_counts_type = {"counts of known outcomes", read_counts, write_counts, NULL};
const struct field_type cause_counts_type = {"counts of known causes", read_counts, write_counts, NULL};

READER(circumstances)
{
    json_t *names, *name;
    size_t i, j;

    json_array_foreach (value, i, names) {
        unsigned set = 0;

        json_array_foreach (names, j, name)
            set |= CIRCUMSTANCE_BIT(circumstance_by_name(json_string_value(name)));
        if (!json_is_array(names) || set >= CIRCUMSTANCE_BIT(CIRCUMSTANCE_COUNT))
            return false;
        *(uint64_t *)into |= UINT64_C(1) << set;
    }
    return json_is_array(value);
}

WRITER(circumstances)
{
    json_t *sets = json_array();

    for (uint64_t left = *(const uint64_t *)from; left; left &= left - 1) {
        json_t *names = json_array();

        for (unsigned set = __builtin_ctzll(left); set; set &= set - 1)
            json_array_append_new(names, json_string(circumstance_name(__builtin_ctz(set))));
        json_array_append_new(sets, names);
    }
    return sets;
}

const struct field_type circumstances_type = {"lists of known circumstances", read_circumstances,
                                              write_circumstances, NULL};

READER(part)
{
    if ((*(void **)into = part_from_json(field->schema, value, error)))
        return true;
    g_prefix_error(error, "\"%s\": ", field->name);
    return false;
}

WRITER(part)
{
    const void *part = *(void *const *)from;

    return part ? part_to_json(part) : json_null();
}

static void clear_part(void *member)
{
    part_release(*(void **)member);
}

const struct field_type part_type = {"an object", read_part, write_part, clear_part};

static void clear_list(void *member)
{
    g_clear_pointer((GPtrArray **)member, g_ptr_array_unref);
}

READER(texts)
{
    size_t index;
    json_t *text;

    json_array_foreach (value, index, text) {
        if (!json_is_string(text))
            return false;
        list_add(into, g_strdup(json_string_value(text)), g_free);
    }
    return json_is_array(value);
}

WRITER(texts)
{
    json_t *array = json_array();

    list_foreach (const char, text, *(GPtrArray *const *)from)
        json_array_append_new(array, json_text(text));
    return array;
}

const struct field_type texts_type = {"a list of strings", read_texts, write_texts, clear_list};

READER(parts)
{
    size_t index;
    json_t *object;

    *(GPtrArray **)into = g_ptr_array_new_with_free_func(part_release);
    json_array_foreach (value, index, object) {
        void *part = part_from_json(field->schema, object, error);

        if (!part) {
            g_prefix_error(error, "%s %zu: ", field->schema->noun, index + 1);
            return false;
        }
        list_add(into, part, part_release);
    }
    return json_is_array(value);
}

WRITER(parts)
{
    json_t *array = json_array();

    list_foreach (const void, part, *(GPtrArray *const *)from)
        json_array_append_new(array, part_to_json(part));
    return array;
}

const struct field_type parts_type = {"a list", read_parts, write_parts, clear_list};

READER(pairs)
{
    const char *name;
    json_t *member;

    *(GPtrArray **)into = g_ptr_array_new_with_free_func(part_release);
    json_object_foreach (value, name, member) {
        struct pair *pair = parts_add_new(into, &pair_schema);

        pair->name = g_strdup(name);
        if (field->type == &text_pairs_type ? !read_text(field, member, &pair->text, error)
                                            : !read_count(field, member, &pair->count, error))
            return false;
    }
    return json_is_object(value);
}

WRITER(pairs)
{
    json_t *object = json_object();

    list_foreach (const struct pair, pair, *(GPtrArray *const *)from)
        json_object_set_new(object, pair->name,
                            pair->text ? json_text(pair->text) : write_count(field, &pair->count));
    return object;
}

const struct field_type text_pairs_type = {"an object of strings", read_pairs, write_pairs, clear_list};
const struct field_type count_pairs_type = {"an object of counts", read_pairs, write_pairs, clear_list};

READER(json_value)
{
    return (*(json_t **)into = json_incref(value));
}

WRITER(json_value)
{
    return json_incref(*(json_t *const *)from) ?: json_null();
}

static void clear_json_value(void *member)
{
    json_decref(*(json_t **)member);
}

const struct field_type json_value_type = {"JSON", read_json_value, write_json_value, clear_json_value};
