/*
 * The judge's walk up a sample by the CFI alone. It follows the frames of a reference, and carries each
 * register as held or as lost for a reason. A computed value that the reference contradicts is lost too.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_JUDGE_WALK_H
#define UNWINDIFF_HARNESS_CHECK_JUDGE_WALK_H

#include "harness/check/judge/evaluator.h"
#include "harness/samples/maps/sample.h"

#define MAX_SLOTS 40
/* Without a true stack to tell, a CFA further above SP than the usual limit of a whole stack is garbage. */
#define MAX_FRAME_SIZE (8 << 20)

/* A read of memory by a rule. */
struct slot {
    const char *name; /* "CFA", "ra" or a register's */
    uint64_t address;
    struct value value;
};

struct code_place {
    const struct module_file *file; /* or NULL */
    uint64_t address;               /* in the file */
};

struct walk_setting {
    struct rows *rows;
    unsigned tables;                     /* the set of enum table_kind that the rows are taken from */
    const struct pc_history *pc_history; /* may be NULL */
    const struct sample *sample;
    const struct sample *whole_sample; /* the same with its withheld memory; may be NULL */
    const struct stack *reference;
    bool reference_is_true; /* otherwise it is an opinion, and proves no CFI wrong */
    bool sees_all_memory;   /* a slot outside the sample is trusted to hold the reference's value */
    /* May be NULL. What an unwinder got right, it has from then on, however it came by it. */
    const struct stack *answer;
    /*
     * May be NULL, or return NULL. The strict built-in unwinder's stack for this sample, from a frame of the
     * reference on. It keeps libdw, which reads the judge's rows, from excusing itself.
     */
    const struct stack *(*unwind_strictly)(void *data, const struct sample *sample, uint32_t start);
    void *strict_data;
    GHashTable *bare_places; /* with `unwind_strictly`: see bare_places_new() */
};

struct walk {
    const struct walk_setting *setting;
    uint32_t frame;
    uint32_t fresh_start; /* the last frame that the CFI did not reach, but whose registers are all known */
    bool pc_is_exact;
    struct value registers[MAX_REGISTERS]; /* of `frame`, with its pc and sp */
    /* The last step, from the frame before. */
    const struct row *row;
    struct code_place place; /* where the row was looked up */
    size_t slot_count;
    struct slot slots[MAX_SLOTS];
    const char *rule_name;
    uint64_t missed;  /* the lost registers that its CFA or its return address needed */
    struct value cfa; /* by that row */
    /* That CFA, and the one of the step before, if execution shows it to be wrong. Otherwise 0. */
    uint64_t false_cfa, earlier_false_cfa;
};

/* The places for which the strict unwinder has found no row either, so that it need not be asked again. */
GHashTable *bare_places_new(void);

void walk_start(struct walk *walk, const struct walk_setting *setting);
/* Goes to the caller, which may be one past the reference's last frame, but no further. */
void walk_step(struct walk *walk);
/* Starts a walk and steps to a frame. */
void walk_to(struct walk *walk, const struct walk_setting *setting, size_t frame);

/* A frame needs its pc and its sp. Returns the one that is lost, or the pc if both or neither are. */
const struct value *walk_needed(const struct walk *walk);

/* The address that stands for a frame in a table of functions. */
static inline uint64_t frame_lookup_address(const struct frame *frame)
{
    return frame->pc - (frame->kind == FRAME_RETURN);
}

#endif
