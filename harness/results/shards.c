#include "harness/results/shards.h"

#include "harness/system/message.h"

#define MAX_SHARDS 10000

struct division {
    char *name; /* with a space after it, or empty */
    uint64_t count;
    GPtrArray *paths; /* by index, from 1; NULL where the shard is missing */
};

struct shards {
    GArray *divisions;
    GPtrArray *complaints;
};

static void clear_division(gpointer data)
{
    struct division *division = data;

    g_free(division->name);
    g_ptr_array_unref(division->paths);
}

struct shards *shards_create(void)
{
    struct shards *shards = g_new(struct shards, 1);

    shards->divisions = g_array_new(false, false, sizeof(struct division));
    g_array_set_clear_func(shards->divisions, clear_division);
    shards->complaints = g_ptr_array_new_with_free_func(g_free);
    return shards;
}

void shards_destroy(struct shards *shards)
{
    g_array_unref(shards->divisions);
    g_ptr_array_unref(shards->complaints);
    g_free(shards);
}

static struct division *find_division(struct shards *shards, const char *name, uint64_t count)
{
    uint64_t other_count = 0;

    for (guint i = 0; i < shards->divisions->len; i++) {
        struct division *division = &g_array_index(shards->divisions, struct division, i);

        if (strcmp(division->name, name) != 0)
            continue;
        if (division->count == count)
            return division;
        other_count = division->count;
    }
    if (other_count)
        g_ptr_array_add(shards->complaints,
                        g_strdup_printf("there are %sshards of two runs, one split %" PRIu64
                                        " ways and one %" PRIu64,
                                        name, other_count, count));

    struct division fresh = {
        .name = g_strdup(name), .count = count, .paths = g_ptr_array_new_with_free_func(g_free)};

    g_ptr_array_set_size(fresh.paths, (int)count + 1);
    g_array_append_val(shards->divisions, fresh);
    return &g_array_index(shards->divisions, struct division, shards->divisions->len - 1);
}

bool shards_add(struct shards *shards, const char *path, const struct shard *shard, bool *is_repeated,
                GError **error)
{
    *is_repeated = false;
    if (!shard)
        return true;

    uint64_t index = shard->index, count = shard->count;

    if (index < 1 || index > count || count > MAX_SHARDS)
        return fail(error, "%s: \"shard\" must be {\"index\": I, \"count\": N}, with 1 <= I <= N <= %d", path,
                    MAX_SHARDS);

    g_autofree char *name = shard->name ? g_strconcat(shard->name, " ", NULL) : g_strdup("");
    char **earlier = (char **)&find_division(shards, name, count)->paths->pdata[index];

    *is_repeated = *earlier;
    if (*is_repeated)
        g_ptr_array_add(shards->complaints, g_strdup_printf("%sshard %" PRIu64 " of %" PRIu64
                                                            " is repeated: %s is left out, because %s has it",
                                                            name, index, count, path, *earlier));
    else
        *earlier = g_strdup(path);
    return true;
}

const GPtrArray *shards_finish(struct shards *shards)
{
    for (guint i = 0; i < shards->divisions->len; i++) {
        const struct division *division = &g_array_index(shards->divisions, struct division, i);
        g_autoptr(GArray) missing = ranges_new();

        for (guint index = 1; index < division->paths->len; index++)
            if (!division->paths->pdata[index])
                ranges_add(missing, index, index);

        g_autofree char *list = ranges_describe(missing);
        bool is_one = ranges_count(missing) == 1;

        if (missing->len > 0)
            g_ptr_array_add(shards->complaints,
                            g_strdup_printf("%s%s %s of %" PRIu64 " %s missing, so the totals are incomplete",
                                            division->name, is_one ? "shard" : "shards", list,
                                            division->count, is_one ? "is" : "are"));
    }
    return shards->complaints;
}
