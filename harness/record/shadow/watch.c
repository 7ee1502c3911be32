/* The call that is being sampled, and the signal handlers that interrupt it. */
#include "harness/record/shadow/internal.h"

static void watch(struct shadow *shadow, struct activation *activation)
{
    activation_hold(activation);
    activation_release(shadow->watched);
    shadow->watched = activation;
    activation->watcher = shadow;
}

void shadow_watch_call(struct shadow *shadow)
{
    watch(shadow, shadow->current);
    shadow->current->is_in_marked_handler = false;
}

bool shadow_is_in_watched_call(const struct shadow *shadow)
{
    return shadow->watched && shadow->watched->watcher == shadow;
}

bool shadow_watched_call_is_over(const struct shadow *shadow)
{
    return shadow->watched && !shadow->watched->watcher;
}

uint64_t shadow_watched_return_address(const struct shadow *shadow)
{
    return shadow_is_in_watched_call(shadow) ? shadow->watched->frame.pc : 0;
}

void shadow_watch_switch(struct shadow *shadow, struct activation *target)
{
    if (shadow_is_in_watched_call(shadow)) {
        if (target != shadow->watched && activation_descends_from(shadow->watched, target))
            shadow->watched->watcher = NULL;
        return;
    }
    while (target && !target->watcher)
        target = target->caller;
    if (target)
        watch(shadow, target);
}

void shadow_mark_handler(struct shadow *shadow)
{
    shadow->current->is_in_marked_handler = true;
    /* The trampoline runs in the activation between the handler's and the interrupted one. */
    shadow->current->caller->is_in_marked_handler = true;
}

bool shadow_is_in_marked_handler(const struct shadow *shadow)
{
    return shadow->current->is_in_marked_handler;
}
