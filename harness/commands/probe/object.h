/* A typed part of a variable, or of what a pointer leads to. Functions here fail with a PROBE_FAULT. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_OBJECT_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_OBJECT_H

#include "harness/commands/probe/argument.h"
#include "harness/commands/probe/location.h"

enum probe_shape {
    SHAPE_SIGNED,
    SHAPE_UNSIGNED,
    SHAPE_FLOAT,
    SHAPE_POINTER,
    SHAPE_RECORD,
    SHAPE_ARRAY,
    SHAPE_OTHER,
};

struct probe_object {
    Dwarf_Die type;     /* without typedefs and qualifiers */
    unsigned dimension; /* how many of an array type's dimensions are already indexed */
    uint64_t bit_field; /* its width, or 0 */

    /* It lies at `bit_offset` in a variable, or else from an address. */
    bool is_in_variable;
    Dwarf_Die variable;
    struct probe_term address;
    uint64_t bit_offset;
};

bool probe_object_resolve(const struct probe_context *context, const struct probe_point *point,
                          const struct probe_argument *argument, struct probe_object *object, GError **error);

enum probe_shape probe_object_shape(struct probe_object *object);
/* 0 where the size is only known at run time. */
uint64_t probe_object_bits(const struct probe_context *context, struct probe_object *object);
/* The number of an array's elements; 0 where it is not a constant. */
uint64_t probe_object_length(struct probe_object *array);

/* These narrow an object in place. `member` is a DW_TAG_member or DW_TAG_inheritance of its type. */
bool probe_object_enter_member(struct probe_object *object, Dwarf_Die *member, GError **error);
bool probe_object_enter_element(const struct probe_context *context, struct probe_object *object,
                                int64_t index, GError **error);
/* From an array of characters, or a pointer to them, to the first. */
bool probe_object_enter_string(const struct probe_context *context, struct probe_object *object,
                               GError **error);
/* Whether an entry of a record's type takes room in each record. */
bool probe_is_data_member(Dwarf_Die *member);

/* Where the object's bit at `bit_offset` is. */
bool probe_object_place(const struct probe_context *context, struct probe_object *object, uint64_t bit_offset,
                        struct probe_place *place, GError **error);
/* In a sample, reads up to 64 bits of the object, from however many places. */
bool probe_object_read(const struct probe_context *context, struct probe_object *object, uint64_t bit_offset,
                       unsigned bit_count, uint64_t *value, GError **error);

#endif
