/* One self-contained page: a flame graph of each unwinder's stacks, beside its completeness and advice. */
#ifndef UNWINDIFF_HARNESS_VIEWS_FLAME_FLAME_H
#define UNWINDIFF_HARNESS_VIEWS_FLAME_FLAME_H

#include "harness/results/results.h"
#include "harness/views/stacks/chain.h"

struct flame_page;

struct flame_page *flame_page_create(const struct name_options *names);
void flame_page_destroy(struct flame_page *page);

typedef struct flame_page flame_page_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(flame_page_t, flame_page_destroy)

/*
 * `index` is that of the input and the unwinder in the results' completeness. `stack` may be NULL. A broken
 * stack hangs under `cause` and `module`; `cause` is NULL for a whole one.
 */
void flame_page_add(struct flame_page *page, size_t index, struct recording *recording,
                    const struct sample *sample, const struct stack *stack, const char *cause,
                    const char *module);
/* Must come before the recording is closed. */
void flame_page_end_input(struct flame_page *page);
/* "-" is stdout. */
bool flame_page_write(const struct flame_page *page, const struct results *results, const char *path,
                      GError **error);

#endif
