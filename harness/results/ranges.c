#include "harness/results/ranges.h"

#include <inttypes.h>
#include <stdlib.h>

GArray *ranges_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct range));
}

static struct range *last_range(const GArray *ranges)
{
    return ranges->len ? &g_array_index(ranges, struct range, ranges->len - 1) : NULL;
}

void ranges_add(GArray *ranges, uint64_t first, uint64_t last)
{
    struct range *previous = last_range(ranges);
    struct range range = {first, last};

    if (previous && first <= previous->last + 1)
        previous->last = last;
    else
        g_array_append_val(ranges, range);
}

uint64_t ranges_count(const GArray *ranges)
{
    uint64_t count = 0;

    for (guint i = 0; i < ranges->len; i++)
        count +=
            g_array_index(ranges, struct range, i).last - g_array_index(ranges, struct range, i).first + 1;
    return count;
}

GArray *ranges_intersect(const GArray *one, const GArray *other)
{
    GArray *both = ranges_new();

    for (guint i = 0, j = 0; i < one->len && j < other->len;) {
        struct range left = g_array_index(one, struct range, i),
                     right = g_array_index(other, struct range, j);

        if (MAX(left.first, right.first) <= MIN(left.last, right.last))
            ranges_add(both, MAX(left.first, right.first), MIN(left.last, right.last));
        i += left.last <= right.last;
        j += right.last <= left.last;
    }
    return both;
}

GArray *ranges_unite(const GArray *one, const GArray *other)
{
    GArray *either = ranges_new();

    for (guint i = 0, j = 0; i < one->len || j < other->len;) {
        bool takes_one = j == other->len || (i < one->len && g_array_index(one, struct range, i).first <
                                                                 g_array_index(other, struct range, j).first);
        struct range next =
            takes_one ? g_array_index(one, struct range, i++) : g_array_index(other, struct range, j++);

        if (!either->len || next.last > last_range(either)->last)
            ranges_add(either, next.first, next.last);
    }
    return either;
}

static int compare_to_range(const void *key, const void *element)
{
    uint64_t number = *(const uint64_t *)key;
    const struct range *range = element;

    return (number > range->last) - (number < range->first);
}

bool ranges_contain(const GArray *ranges, uint64_t number)
{
    return ranges->len && bsearch(&number, ranges->data, ranges->len, sizeof(struct range), compare_to_range);
}

char *ranges_describe(const GArray *ranges)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < ranges->len; i++) {
        const struct range *range = &g_array_index(ranges, struct range, i);

        g_string_append_printf(text, "%s%" PRIu64, i ? "," : "", range->first);
        if (range->last != range->first)
            g_string_append_printf(text, "-%" PRIu64, range->last);
    }
    return g_string_free(text, FALSE);
}

GArray *ranges_parse(const char *text)
{
    if (!text)
        return NULL;

    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    g_autoptr(GArray) ranges = ranges_new();

    for (char **part = parts; *part; part++) {
        g_auto(GStrv) ends = g_strsplit(*part, "-", 2);
        guint64 least = ranges->len ? last_range(ranges)->last + 1 : 0;
        guint64 first, last;

        if (!ends[0] || !g_ascii_string_to_unsigned(ends[0], 10, least, G_MAXINT64, &first, NULL) ||
            !g_ascii_string_to_unsigned(ends[1] ?: ends[0], 10, first, G_MAXINT64 - 1, &last, NULL))
            return NULL;
        ranges_add(ranges, first, last);
    }
    return g_steal_pointer(&ranges);
}
