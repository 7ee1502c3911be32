/* For arrays that are most often in order already, on which GLib's sort is no quicker. */
#ifndef UNWINDIFF_HARNESS_SYSTEM_SORT_H
#define UNWINDIFF_HARNESS_SYSTEM_SORT_H

#include <glib.h>

/* Stable, like g_array_sort(). */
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

#endif
