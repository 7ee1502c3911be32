/* Writes stacks to stdout in one of the formats of `unwind`. */
#ifndef UNWINDIFF_HARNESS_VIEWS_STACKS_PRINTER_H
#define UNWINDIFF_HARNESS_VIEWS_STACKS_PRINTER_H

#include "harness/views/stacks/chain.h"

enum stack_format {
    FORMAT_TEXT,
    FORMAT_JSONL,
    FORMAT_FOLDED,
    FORMAT_TREE,
    FORMAT_FLAT,
};

struct printer_options {
    enum stack_format format;
    bool with_registers;  /* in jsonl */
    double least_percent; /* in a tree or a flat list */
    struct name_options names;
};

struct printer;

bool stack_format_parse(const char *name, enum stack_format *format, GError **error);

/* The recording must outlive the printer. */
struct printer *printer_create(struct recording *recording, const struct printer_options *options);
void printer_destroy(struct printer *printer);

/* `stack` is NULL for a sample without user registers, which jsonl leaves out. */
void printer_add(struct printer *printer, const struct sample *sample, const struct stack *stack);
/* Prints the formats that add up all samples, and warns of the names that could not be had. */
void printer_finish(struct printer *printer);

#endif
