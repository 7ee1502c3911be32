/* A VARIABLE operand, in perf probe's syntax: [NAME=]VARIABLE{.MEMBER|->MEMBER|[INDEX]}[:TYPE] */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_ARGUMENT_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_ARGUMENT_H

#include "harness/commands/probe/function.h"

struct probe_step {
    enum {
        STEP_MEMBER,
        STEP_POINTED_MEMBER,
        STEP_INDEX
    } kind;
    char *member;
    int64_t index;
};

struct probe_argument {
    char *text;     /* the variable and its steps, as they were typed */
    char *name;     /* the given one, or else the one that perf would choose */
    char *variable; /* or "$params" or "$vars" */
    GArray *steps;  /* of struct probe_step */
    char *type;     /* NULL, "s", "u", "x", one of those with a width, or "string" */
};

/* An array of struct probe_argument, which owns them. */
GPtrArray *probe_arguments_parse(char *const *words, GError **error);
/* A like array, with $params and $vars replaced by the variables that they stand for at the point. */
GPtrArray *probe_arguments_expand(const GPtrArray *arguments, const struct probe_point *point);

#endif
