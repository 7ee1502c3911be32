/* A GPtrArray as a list that may be NULL while it is empty. */
#ifndef UNWINDIFF_HARNESS_SYSTEM_LIST_H
#define UNWINDIFF_HARNESS_SYSTEM_LIST_H

#include <glib.h>

static inline guint list_length(const GPtrArray *list)
{
    return list ? list->len : 0;
}

/* NULL past the end. */
static inline void *list_at(const GPtrArray *list, guint index)
{
    return index < list_length(list) ? list->pdata[index] : NULL;
}

/* Makes the list if it is not there. It then owns its items, which `destroy` frees. Returns the item. */
static inline void *list_add(GPtrArray **list, void *item, GDestroyNotify destroy)
{
    if (!*list)
        *list = g_ptr_array_new_with_free_func(destroy);
    g_ptr_array_add(*list, item);
    return item;
}

/* Declares `type *item`. No item may be NULL, and the body may not `break`. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define list_foreach(type, item, list)                                             \
    for (guint item##_index = 0; item##_index < list_length(list); item##_index++) \
        for (type *item = list_at(list, item##_index); item; item = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
