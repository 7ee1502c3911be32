/* A forked child starts with its parent's frames, and from then on each has its own fate. */
#include "harness/record/shadow/internal.h"

static gpointer copy_possible_call(gconstpointer original, G_GNUC_UNUSED gpointer data)
{
    struct possible_call *call = g_memdup2(original, sizeof *call);

    call->note.serial = 0;
    return call;
}

static struct activation *copy_activation(const struct shadow *shadow, const struct activation *original,
                                          struct activation *caller)
{
    struct activation *copy = g_memdup2(original, sizeof *copy);

    copy->references = 1;
    copy->caller = caller ? activation_hold(caller) : NULL;
    copy->note.serial = 0;
    copy->watcher = NULL;
    copy->doubt_from = shadow->process->moment;
    copy->possible_calls = g_slist_copy_deep(original->possible_calls, copy_possible_call, NULL);
    copy->saved_slots = original->saved_slots ? g_array_copy(original->saved_slots) : NULL;
    for (guint i = 0; copy->saved_slots && i < copy->saved_slots->len; i++)
        g_array_index(copy->saved_slots, struct saved_slot, i).since = shadow->process->moment;
    copy->resume_points = NULL;
    return copy;
}

/* `copies` has the copy of each activation that was copied so far. */
static struct activation *copy_chain(const struct shadow *shadow, GHashTable *copies,
                                     struct activation *innermost)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    struct activation *copy = NULL;

    for (struct activation *each = innermost; each && !(copy = g_hash_table_lookup(copies, each));
         each = each->caller)
        g_ptr_array_add(missing, each);
    for (guint i = missing->len; i-- > 0;) {
        copy = copy_activation(shadow, missing->pdata[i], copy);
        g_hash_table_insert(copies, missing->pdata[i], copy);
    }
    return copy;
}

static void release_copy(gpointer copy)
{
    activation_release(copy);
}

void shadow_copy_frames(struct shadow *shadow, const struct shadow *parent)
{
    g_autoptr(GHashTable) copies = g_hash_table_new_full(NULL, NULL, NULL, release_copy);
    GHashTableIter points;
    gpointer key, owner;

    shadow_restart(shadow, false);
    shadow_make_current(shadow, copy_chain(shadow, copies, parent->current));
    shadow->has_seen_all = parent->has_seen_all;
    for (g_hash_table_iter_init(&points, parent->resume_points);
         g_hash_table_iter_next(&points, &key, &owner);) {
        const struct resume_point *point = key;

        resume_points_add(shadow->resume_points, copy_chain(shadow, copies, owner), point->pc, point->sp);
    }
}
