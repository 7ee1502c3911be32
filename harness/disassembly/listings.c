#include "harness/disassembly/listings.h"

#include "harness/system/interrupt.h"

/* Starting objdump costs about as much as letting it decode this many bytes between two functions. */
#define MAX_GAP 8192

static int compare_starts(gconstpointer left, gconstpointer right)
{
    uint64_t left_start = ((const struct listing *)left)->start;
    uint64_t right_start = ((const struct listing *)right)->start;

    return (left_start > right_start) - (left_start < right_start);
}

static bool fill_at_once(const struct arch *arch, const char *path, struct listing *listings, size_t count,
                         GError **error)
{
    uint64_t end = 0;

    for (size_t i = 0; i < count; i++)
        end = MAX(end, listings[i].end);

    g_autoptr(GArray) instructions =
        interrupt_check(error) ? disassemble(arch, path, listings[0].start, end, error) : NULL;

    for (guint index = 0; instructions && index < instructions->len; index++) {
        const struct instruction_text *line = &g_array_index(instructions, struct instruction_text, index);

        for (size_t i = 0; i < count && listings[i].start <= line->address; i++)
            if (line->address < listings[i].end)
                g_array_append_vals(listings[i].lines,
                                    &(struct instruction_text){line->address, g_strdup(line->text)}, 1);
    }
    return instructions;
}

static bool starts_at_its_entry(const struct listing *listing)
{
    return !listing->lines->len ||
           g_array_index(listing->lines, struct instruction_text, 0).address == listing->start;
}

bool listings_fill(const struct arch *arch, const char *path, GArray *listings, GError **error)
{
    g_array_sort(listings, compare_starts);

    struct listing *all = (struct listing *)listings->data;

    for (size_t first = 0, next = 1; first < listings->len; first = next++) {
        while (next < listings->len && all[next].start <= all[next - 1].end + MAX_GAP)
            next++;
        if (!fill_at_once(arch, path, &all[first], next - first, error))
            return false;
    }
    /* Without symbols, data in a gap can leave objdump out of step with a function's instructions. */
    for (size_t i = 0; i < listings->len; i++) {
        if (starts_at_its_entry(&all[i]))
            continue;
        g_array_set_size(all[i].lines, 0);
        if (!fill_at_once(arch, path, &all[i], 1, error))
            return false;
    }
    return true;
}
