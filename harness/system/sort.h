/* Arrays in order of address. */
#ifndef UNWINDIFF_HARNESS_SYSTEM_SORT_H
#define UNWINDIFF_HARNESS_SYSTEM_SORT_H

#include <glib.h>
#include <stdint.h>

/* Stable, like g_array_sort(), which is no quicker on an array that is in order already. */
static inline void sort_unless_sorted(GArray *array, GCompareFunc compare)
{
    size_t size = g_array_get_element_size(array);

    for (size_t i = 1; i < array->len; i++) {
        if (compare(array->data + (i - 1) * size, array->data + i * size) > 0) {
            g_array_sort(array, compare);
            return;
        }
    }
}

/* This and the next take elements whose first member is their address, as a uint64_t. */
static inline int compare_addresses(const void *left, const void *right)
{
    const uint64_t *first = left, *second = right;

    return (*first > *second) - (*first < *second);
}

static inline size_t count_at_or_below(GArray *sorted, uint64_t address)
{
    size_t size = g_array_get_element_size(sorted), low = 0, high = sorted->len;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (compare_addresses(sorted->data + middle * size, &address) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
