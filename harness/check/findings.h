/* Groups one unwinder's failures by outcome, cause and function. */
#ifndef UNWINDIFF_HARNESS_CHECK_FINDINGS_H
#define UNWINDIFF_HARNESS_CHECK_FINDINGS_H

#include "harness/check/example.h"

struct findings;

/* `command` is the explain command without its sample number; NULL if the input cannot be read again. */
struct findings *findings_create(const char *unwinder, const char *command);
void findings_destroy(struct findings *findings);

void findings_add(struct findings *findings, const struct walk_setting *setting,
                  const struct verdict *verdict);
/* An array, most samples first. */
json_t *findings_json(const struct findings *findings);

#endif
