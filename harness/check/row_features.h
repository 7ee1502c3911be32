/* The features of a step that its row shows, in whichever format the table is. */
#ifndef UNWINDIFF_HARNESS_CHECK_ROW_FEATURES_H
#define UNWINDIFF_HARNESS_CHECK_ROW_FEATURES_H

#include <glib.h>

#include "harness/tables/row.h"

/* Adds texts to the list, which has the features of the row's FDE already. */
void row_features_add(const struct row *row, const struct arch *arch, GPtrArray **features);

/* The registers, apart from SP and the pc, without which the row gives no caller. */
uint64_t row_needed_registers(const struct row *row, const struct arch *arch);

/* The forms of a rule, as DWARF 5 names them in section 6.4.1. */
enum rule_form {
    FORM_UNDEFINED,
    FORM_SAME_VALUE,
    FORM_OFFSET,
    FORM_VAL_OFFSET,
    FORM_REGISTER,
    FORM_EXPRESSION,
    FORM_VAL_EXPRESSION,
    FORM_COUNT,
};

enum rule_form rule_form(const struct rule *rule);
const char *rule_form_name(enum rule_form form);

#endif
