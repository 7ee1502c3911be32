#include "harness/commands/reduce/shrink.h"

struct shrinker {
    struct reduced_sample *reduced;
    reduced_sample_test *test;
    void *data;
    GError *error; /* once it is set, every trial fails at once */
};

static bool passes(struct shrinker *shrinker)
{
    return !shrinker->error && shrinker->test(shrinker->data, shrinker->reduced, &shrinker->error);
}

static size_t module_count(const struct reduced_sample *reduced)
{
    return reduced->sample->space->modules->len;
}

/* Drops the modules from `first` up to `end` that have no frame: all at once if it can, or else by halves. */
static void drop_bystanders(struct shrinker *shrinker, size_t first, size_t end)
{
    struct reduced_sample *reduced = shrinker->reduced;
    size_t size = (end - first) * sizeof *reduced->extents;
    g_autofree enum module_extent *before = g_memdup2(reduced->extents + first, size);

    for (size_t i = first; i < end; i++)
        if (!stack_passes_through(reduced->reference, reduced->sample, reduced_sample_module(reduced, i)))
            reduced->extents[i] = KEEP_NOTHING;
    if (first == end || memcmp(reduced->extents + first, before, size) == 0 || passes(shrinker))
        return;
    memcpy(reduced->extents + first, before, size);
    if (end - first > 1) {
        drop_bystanders(shrinker, first, (first + end) / 2);
        drop_bystanders(shrinker, (first + end) / 2, end);
    }
}

static void drop_files(struct shrinker *shrinker)
{
    for (size_t i = 0; i < module_count(shrinker->reduced); i++) {
        enum module_extent *extent = &shrinker->reduced->extents[i], before = *extent;

        if (before <= KEEP_MAPPING)
            continue;
        *extent = KEEP_MAPPING;
        while (*extent < before && !passes(shrinker))
            (*extent)++;
    }
}

static void drop_ranges(struct shrinker *shrinker)
{
    struct snapshot *snapshot = &shrinker->reduced->snapshot;
    size_t withheld_count = snapshot->withheld_count;

    snapshot->withheld_count = 0;
    if (withheld_count && !passes(shrinker))
        snapshot->withheld_count = withheld_count;
    for (size_t i = snapshot->range_count - 1; i > 0; i--) {
        struct memory_range dropped = snapshot->ranges[i], last = snapshot->ranges[--snapshot->range_count];

        snapshot->ranges[i] = last;
        if (passes(shrinker))
            continue;
        snapshot->ranges[snapshot->range_count++] = last;
        snapshot->ranges[i] = dropped;
    }
}

static void cut_stack(struct shrinker *shrinker)
{
    struct memory_range *stack = &shrinker->reduced->snapshot.ranges[0];
    uint64_t word = shrinker->reduced->sample->arch->word_size;
    uint64_t low = 0, enough = stack->size;

    while (low < enough) {
        stack->size = (low + enough) / 2 / word * word;
        if (passes(shrinker))
            enough = stack->size;
        else
            low = stack->size + word;
    }
    stack->size = enough;
}

/* Returns whether there was anything to clear, and so a trial was spent. */
static bool try_clearing(struct shrinker *shrinker, uint8_t *bytes, size_t size)
{
    g_autofree uint8_t *before = g_memdup2(bytes, size);

    memset(bytes, 0, size);
    if (memcmp(bytes, before, size) == 0)
        return false;
    if (!passes(shrinker))
        memcpy(bytes, before, size);
    return true;
}

/* Large pieces go first, so that the trials run out, if they do, on the least that could be cleared. */
static void clear_stack(struct shrinker *shrinker, unsigned trials)
{
    struct reduced_sample *reduced = shrinker->reduced;
    size_t size = reduced->snapshot.ranges[0].size, word = reduced->sample->arch->word_size;

    for (size_t piece = (size_t)1 << (g_bit_storage(size) - 1); piece >= word; piece /= 2)
        for (size_t start = 0; start < size && trials; start += piece)
            trials -= try_clearing(shrinker, reduced->stack + start, MIN(piece, size - start));
}

bool shrink_sample(struct reduced_sample *reduced, reduced_sample_test *test, void *data,
                   unsigned clearing_trials, GError **error)
{
    struct shrinker shrinker = {.reduced = reduced, .test = test, .data = data};

    drop_bystanders(&shrinker, 0, module_count(reduced));
    drop_ranges(&shrinker);
    cut_stack(&shrinker);
    drop_files(&shrinker);
    clear_stack(&shrinker, clearing_trials);
    if (!shrinker.error)
        return true;
    g_propagate_error(error, shrinker.error);
    return false;
}
