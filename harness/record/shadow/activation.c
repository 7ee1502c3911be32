#include "harness/record/shadow/activation.h"

struct activation *activation_create(struct activation *caller)
{
    struct activation *activation = g_new0(struct activation, 1);

    activation->references = 1;
    activation->caller = caller ? activation_hold(caller) : NULL;
    activation->depth = caller ? caller->depth + 1 : 0;
    activation->is_on_first_stack = caller && caller->is_on_first_stack && !caller->has_left_stack;
    activation->is_in_marked_handler = caller && caller->is_in_marked_handler;
    return activation;
}

struct activation *activation_hold(struct activation *activation)
{
    activation->references++;
    return activation;
}

void activation_release(struct activation *activation)
{
    while (activation && --activation->references == 0) {
        struct activation *caller = activation->caller;

        g_slist_free_full(activation->resume_points, g_free);
        g_slist_free_full(activation->possible_calls, g_free);
        g_clear_pointer(&activation->saved_slots, g_array_unref);
        g_free(activation);
        activation = caller;
    }
}

bool activation_was_called(const struct activation *activation)
{
    return activation->caller && (activation->frame.kind != FRAME_INTERRUPTED || activation->note.callee);
}

bool activation_descends_from(const struct activation *activation, const struct activation *ancestor)
{
    while (activation && activation != ancestor)
        activation = activation->caller;
    return activation;
}

static guint hash_point(gconstpointer key)
{
    const struct resume_point *point = key;

    return point->pc * 31 + point->sp;
}

static gboolean points_are_equal(gconstpointer left, gconstpointer right)
{
    return memcmp(left, right, sizeof(struct resume_point)) == 0;
}

static void release_owner(gpointer activation)
{
    activation_release(activation);
}

GHashTable *resume_points_create(void)
{
    return g_hash_table_new_full(hash_point, points_are_equal, NULL, release_owner);
}

struct activation *resume_points_find(GHashTable *points, uint64_t pc, uint64_t sp)
{
    return g_hash_table_lookup(points, &(struct resume_point){pc, sp});
}

void resume_points_add(GHashTable *points, struct activation *activation, uint64_t pc, uint64_t sp)
{
    if (resume_points_find(points, pc, sp) == activation)
        return;

    struct resume_point *point = g_memdup2(&(struct resume_point){pc, sp}, sizeof *point);

    /* The key belongs to its activation, so it is replaced along with the value. */
    activation->resume_points = g_slist_prepend(activation->resume_points, point);
    g_hash_table_replace(points, point, activation_hold(activation));
}

void resume_points_move(GHashTable *points, struct activation *activation, uint64_t distance)
{
    resume_points_drop(points, activation);
    for (GSList *link = activation->resume_points; link; link = link->next) {
        ((struct resume_point *)link->data)->sp += distance;
        g_hash_table_replace(points, link->data, activation_hold(activation));
    }
}

void resume_points_drop(GHashTable *points, struct activation *activation)
{
    for (GSList *link = activation->resume_points; link; link = link->next)
        if (g_hash_table_lookup(points, link->data) == activation)
            g_hash_table_remove(points, link->data);
}
