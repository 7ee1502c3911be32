/*
 * The inside of the plugin engine. plugin_start.c starts it, and plugin_events.c turns its records into
 * events.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_ENGINES_PLUGIN_H
#define UNWINDIFF_HARNESS_RECORD_ENGINES_PLUGIN_H

#include "harness/record/engines/engine.h"
#include "harness/record/events/channel.h"

/* The harness's end of one thread's channel. */
struct receiver {
    struct channel *channel;
    uint32_t read;
    uint32_t readable; /* where the records end that are known to be there */
    struct registers registers;
    uint8_t *mirror; /* MIRROR_BYTES, or NULL */
};

struct plugin_engine {
    struct engine engine;
    struct shared_area *area;
    struct receiver receivers[MAX_CHANNELS];
    struct receiver *current;
    struct receiver *waiting; /* for the other threads' records to be read; or NULL */
    bool is_paused;           /* the current thread is */
    GHashTable *memories;     /* a process to the descriptor of its memory */
    uint64_t link_bit;
    uint64_t callee_values;     /* the callee-saved registers and the link register */
    uint64_t preserved;         /* the registers that every record has */
    uint64_t past_instructions; /* of threads that have ended */
    gint64 deadline, next_sweep;
    bool has_new_samples; /* since the deadline was set */
    bool has_seen_call;
    bool is_replaced;      /* the first process has called exec */
    enum engine_state end; /* the engine's state once the last records are read */
};

/*
 * Gives the current thread's next record, or another thread's; NULL once the program has ended or timed out.
 */
bool plugin_receive(struct plugin_engine *plugin, const struct record **record, GError **error);
/* Sets `registers` of the current thread from its record. */
void plugin_take_registers(struct plugin_engine *plugin, const struct record *record);
/* Reports the events of a record. */
bool plugin_report(struct plugin_engine *plugin, const struct record *record, GError **error);
/*
 * The next record is the one after this. If this one pauses, its thread stands until the next
 * plugin_receive().
 */
void plugin_consume(struct plugin_engine *plugin, const struct record *record);

#endif
