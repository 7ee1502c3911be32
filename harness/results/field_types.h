/* The types of the results' fields, with the C type that holds each. */
#ifndef UNWINDIFF_HARNESS_RESULTS_FIELD_TYPES_H
#define UNWINDIFF_HARNESS_RESULTS_FIELD_TYPES_H

#include "harness/results/part.h"

extern const struct field_type text_type;                /* char * */
extern const struct field_type count_type, address_type; /* uint64_t */
extern const struct field_type flag_type;                /* bool */
extern const struct field_type share_type;               /* double */
/* struct optional */
extern const struct field_type optional_count_type, optional_address_type, optional_flag_type;
extern const struct field_type ranges_type;                            /* GArray *, as in ranges.h */
extern const struct field_type outcome_type, cause_type;               /* the enums of verdict.h */
extern const struct field_type outcome_counts_type, cause_counts_type; /* uint64_t for each of them */
extern const struct field_type circumstances_type;                     /* uint64_t, as in struct finding */
extern const struct field_type part_type;                              /* a pointer to a part */
/* GPtrArray * of texts, of parts, and of struct pair with a text or a count */
extern const struct field_type texts_type, parts_type, text_pairs_type, count_pairs_type;
extern const struct field_type json_value_type; /* json_t *, for what only other programs read */

#endif
