#include "harness/commands/reduce/history.h"

/* A fault that needs most of a long history, such as a table that fills up, would take a trial a sample. */
#define THINNING_TRIALS 256

/* Most caches are spoiled by a recent sample, so the window of those that are kept grows backwards. */
static bool find_window(struct reduced_sample *reduced, reduced_sample_test *test, void *data, GError **error)
{
    uint64_t end = reduced->sample->index;

    for (uint64_t length = 1; reduced->earlier->len < end && !*error; length *= 2) {
        g_array_set_size(reduced->earlier, 0);
        for (uint64_t index = end - MIN(length, end); index < end; index++)
            g_array_append_val(reduced->earlier, index);
        if (test(data, reduced, error))
            return true;
    }
    return false;
}

static bool try_dropping(struct reduced_sample *reduced, guint start, guint count, reduced_sample_test *test,
                         void *data, GError **error)
{
    g_autofree uint64_t *dropped =
        g_memdup2(&g_array_index(reduced->earlier, uint64_t, start), count * sizeof *dropped);

    g_array_remove_range(reduced->earlier, start, count);
    if (test(data, reduced, error))
        return true;
    g_array_insert_vals(reduced->earlier, start, dropped, count);
    return false;
}

bool history_find(struct reduced_sample *reduced, reduced_sample_test *test, void *data, GError **error)
{
    const GArray *earlier = reduced->earlier;
    unsigned trials = THINNING_TRIALS;

    if (!find_window(reduced, test, data, error))
        return false;
    /* Halves, then quarters, and so on down to single samples. */
    for (guint piece = earlier->len; piece > 1;) {
        piece = (MIN(piece, earlier->len) + 1) / 2;
        for (guint start = 0; start < earlier->len && trials && !*error; trials--)
            if (!try_dropping(reduced, start, MIN(piece, earlier->len - start), test, data, error))
                start += piece;
    }
    return !*error;
}
