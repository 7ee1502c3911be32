/* Groups one unwinder's failures by outcome, cause and function. */
#ifndef UNWINDIFF_HARNESS_CHECK_FINDINGS_H
#define UNWINDIFF_HARNESS_CHECK_FINDINGS_H

#include "harness/check/example.h"

struct findings;

/* `command` is the explain command without its sample number; NULL if the input cannot be read again. */
struct findings *findings_create(const char *unwinder, const char *command);
void findings_destroy(struct findings *findings);

/* Returns the finding that the failure has joined. */
struct finding *findings_add(struct findings *findings, const struct walk_setting *setting,
                             const struct verdict *verdict);
/* Of struct finding, most samples first. The caller frees the list. */
GPtrArray *findings_list(const struct findings *findings);

/* The ID of the finding that a failure belongs to. The caller frees it. */
char *finding_id(const struct walk_setting *setting, const struct verdict *verdict);

#endif
