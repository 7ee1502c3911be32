/* Checks that the shards of a run are all there, once each. Shards of different names are different runs. */
#ifndef UNWINDIFF_HARNESS_RESULTS_SHARDS_H
#define UNWINDIFF_HARNESS_RESULTS_SHARDS_H

#include "harness/results/results.h"

struct shards;

struct shards *shards_create(void);
void shards_destroy(struct shards *shards);

typedef struct shards shards_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(shards_t, shards_destroy)

/* `shard` may be NULL. Fails if it is malformed. */
bool shards_add(struct shards *shards, const char *path, const struct shard *shard, bool *is_repeated,
                GError **error);
/* Returns a sentence for each thing that is amiss. */
const GPtrArray *shards_finish(struct shards *shards);

#endif
