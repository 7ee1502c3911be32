#include "harness/disassembly/listings.h"

#include "harness/disassembly/disassembly.h"
#include "harness/system/interrupt.h"
#include "harness/system/text.h"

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

    g_autoptr(json_t) instructions =
        interrupt_check(error) ? disassemble(arch, path, listings[0].start, end, error) : NULL;
    json_t *instruction;
    size_t index;

    json_array_foreach (instructions, index, instruction) {
        uint64_t address = g_ascii_strtoull(json_member_text(instruction, "offset"), NULL, 16);

        for (size_t i = 0; i < count && listings[i].start <= address; i++)
            if (address < listings[i].end)
                json_array_append_new(listings[i].lines,
                                      json_pack("[I, O]", (json_int_t)(address - listings[i].start),
                                                json_object_get(instruction, "text")));
    }
    return instructions;
}

static bool starts_at_its_entry(const struct listing *listing)
{
    const json_t *first = json_array_get(listing->lines, 0);

    return !first || json_integer_value(json_array_get(first, 0)) == 0;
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
        json_array_clear(all[i].lines);
        if (!fill_at_once(arch, path, &all[i], 1, error))
            return false;
    }
    return true;
}
