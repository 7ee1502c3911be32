/*
 * The results are a tree of parts: structs that begin with a struct part. A schema lists a part's fields, so
 * that one piece of code can free any part, and carry it to and from JSON.
 */
#ifndef UNWINDIFF_HARNESS_RESULTS_PART_H
#define UNWINDIFF_HARNESS_RESULTS_PART_H

#include "harness/system/list.h"
#include "harness/system/text.h"

struct part {
    const struct schema *schema;
    json_t *others; /* the members that the schema does not know, which are written back; may be NULL */
};

/* A number or a flag that may be absent, as in the results of an earlier release. */
struct optional {
    bool is_given;
    uint64_t value;
};

/* One member of a JSON object that has no fixed names. */
struct pair {
    struct part part;
    char *name;
    char *text;
    uint64_t count;
};

enum presence_in_json {
    FIELD_REQUIRED, /* a file without it is refused */
    FIELD_USUAL,    /* it is always written, if need be as null */
    FIELD_SPARSE,   /* it is left out while all its bytes are zero */
};

struct field;

struct field_type {
    const char *description; /* as in "must be a string" */
    /* The value is not null. Returns false if it is of another type, or sets the error. */
    bool (*read)(const struct field *field, json_t *value, void *into, GError **error);
    json_t *(*write)(const struct field *field, const void *from);
    void (*clear)(void *member); /* may be NULL */
};

struct field {
    const char *name; /* NULL ends a list */
    size_t offset, size;
    const struct field_type *type;
    enum presence_in_json presence;
    const struct schema *schema; /* of the part or parts that it holds */
};

struct schema {
    const char *noun; /* for errors */
    size_t size;
    const struct field *fields;
};

extern const struct schema pair_schema;

/* All its fields are zero. Parts are counted references. */
void *part_new(const struct schema *schema);
void *part_hold(const void *part);
/* Takes NULL too. */
void part_release(void *part);

json_t *part_to_json(const void *part);
void *part_from_json(const struct schema *schema, json_t *object, GError **error);

/* Adds a new part to a list, and returns it. */
void *parts_add_new(GPtrArray **list, const struct schema *schema);
/* Adds another reference to a part. */
void parts_add(GPtrArray **list, const void *part);
void parts_add_all(GPtrArray **list, const GPtrArray *others);

/* Every text in the results is valid UTF-8. This makes such a copy, or NULL from NULL. */
char *part_text(const char *text);
G_GNUC_PRINTF(2, 3) void texts_add(GPtrArray **list, const char *format, ...);
bool texts_contain(const GPtrArray *list, const char *text);
void texts_add_once(GPtrArray **list, const char *text);
/* Takes NULL too. */
void texts_sort(GPtrArray *list);

/* NULL if there is none of that name. */
struct pair *pairs_find(const GPtrArray *pairs, const char *name);
/* The one of that name, which is added if it is new. */
struct pair *pairs_obtain(GPtrArray **pairs, const char *name);

static inline struct optional optional_of(uint64_t value)
{
    return (struct optional){true, value};
}

static inline bool is_given_as_false(struct optional flag)
{
    return flag.is_given && !flag.value;
}

#endif
