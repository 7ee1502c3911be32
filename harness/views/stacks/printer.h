/* Writes stacks to stdout in one of the formats of `unwind`. */
#ifndef UNWINDIFF_HARNESS_VIEWS_STACKS_PRINTER_H
#define UNWINDIFF_HARNESS_VIEWS_STACKS_PRINTER_H

#include "harness/samples/maps/recording.h"

enum stack_format {
    FORMAT_TEXT,
    FORMAT_JSONL,
    FORMAT_FOLDED,
    FORMAT_TREE,
};

struct printer_options {
    enum stack_format format;
    bool with_registers;  /* in jsonl */
    double least_percent; /* in a tree */
};

struct printer;

bool stack_format_parse(const char *name, enum stack_format *format, GError **error);

/* The recording must outlive the printer. */
struct printer *printer_create(struct recording *recording, const struct printer_options *options);
void printer_destroy(struct printer *printer);

void printer_add(struct printer *printer, const struct sample *sample, const struct stack *stack);
/* A sample without user registers, which jsonl leaves out. */
void printer_add_recorded(struct printer *printer, const struct sample *sample, const uint64_t *user_frames,
                          size_t user_frame_count);
/* Prints the formats that add up all samples. */
void printer_finish(struct printer *printer);

#endif
