/*
 * Follows a function from its entries along every path, until the state before each instruction holds for all
 * of them. flow.c keeps the blocks, edges.c decides which ways are taken, and calls.c what a callee does.
 */
#ifndef UNWINDIFF_HARNESS_AUDIT_FLOW_H
#define UNWINDIFF_HARNESS_AUDIT_FLOW_H

#include "harness/audit/piece.h"
#include "harness/audit/rules.h"

/* How a path leaves the function. */
enum exit_kind {
    EXIT_NONE,
    EXIT_RETURN,    /* to the return address */
    EXIT_TAIL_CALL, /* with the stack and the return address as they were at the entry */
    EXIT_ELSEWHERE, /* by a return to another address, or a jump to other code */
    EXIT_UNKNOWN,   /* by a jump or an instruction that may as well lead back into the function */
};

/* An instruction that has been decoded. */
struct step {
    uint64_t address;
    struct piece *piece;
    const struct row *row;        /* of DWARF if the region has that, and otherwise of SFrame; may be NULL */
    struct step *next;            /* once it has been looked up */
    struct step *previous;        /* that runs into it */
    struct block *block;          /* that starts here, or NULL */
    struct block *owner;          /* whose path has come through here; NULL while no path has */
    uint64_t landing_pad, callee; /* 0 if it has none, or if that is not known */
    const struct region *callee_region; /* if the callee starts one */
    bool calls_helper, may_not_return;
    bool closes_loop;               /* a short branch leads back here */
    bool goes_on;                   /* the next instruction follows this call */
    bool is_speculative;            /* although the rows speak against that */
    uint8_t awaited;                /* the kinds of edge to it that have been put off */
    const struct step *forced_from; /* the source of one that is taken after all */
    bool is_disputed;               /* a jump table leads here with another frame than the row has */
    enum exit_kind exit;
    struct state *exit_state; /* after its effects */
    struct meaning meaning;
};

/* The instructions from the destination of a jump on, up to the next one. */
struct block {
    struct step *first;
    const struct step *source; /* the only way in, or NULL if there are several */
    struct state *state;
    size_t room; /* for the state */
    bool is_queued;
    bool is_rejoined; /* an edge leads to it besides the first */
};

/* Edges that are taken only if nothing else leads to their destination, in this order. */
enum postponement {
    POSTPONED_FAULT,       /* to a landing pad, from an instruction that is no call */
    POSTPONED_DEAD_END,    /* past a call that may not return */
    POSTPONED_CASE,        /* from a table of unknown length, into the middle of a block */
    POSTPONED_SPECULATION, /* the destination's row does not fit */
    POSTPONED_COUNT,
};

G_STATIC_ASSERT(2 * POSTPONED_COUNT <= 8); /* each has two bits of a step's `awaited` */

struct flow {
    struct binary *binary;
    GPtrArray *chunks; /* of memory, for all that lives as long as the flow */
    size_t chunk_left;
    GPtrArray *pieces, *blocks, *queue, *exits;
    GQueue postponed[POSTPONED_COUNT];
    GHashTable *helpers; /* callees to whether they are followed into; shared by the file's functions */
    size_t work;
    uint64_t callback;       /* a function within the entry stub, which that does not run into */
    bool is_root;            /* the process starts here */
    bool is_millicode;       /* it returns through another link register, and may leave SP moved */
    bool trusts_pops;        /* where the row shrinks after a call, the callee has popped its arguments */
    bool has_unknown_callee; /* which may pop its arguments */
    bool has_guessed_pops;
    bool has_guessed_jump; /* to each instruction from some address on, so some paths may not exist */
    bool has_call, has_system_call, returns_from_signal;
    bool is_speculation_sound; /* a speculative path has come to a return, or met another path at the same
                                  depth */
    enum standing obstacle;    /* why nothing can be said of it; STANDING_PROVED if there is no such reason */
};

/* Is called for each instruction with the state before it, and once more for a call, with that during the
 * call. */
typedef void step_visitor(const struct step *step, const struct state *state, void *data);

/* The flow must be all zeroes but for its binary, its helpers and its flags. */
void flow_init(struct flow *flow);
void flow_deinit(struct flow *flow);
/* Adds an entry, and follows all that it leads to. */
void flow_enter(struct flow *flow, uint64_t address, const struct state *state);
void flow_visit(struct flow *flow, step_visitor *visit, void *data);

/* The rest is for edges.c and calls.c. */

/* `size` is a multiple of 8, and at most that of a few states. */
void *flow_allocate(struct flow *flow, size_t size);
/* NULL if no table covers the address, or if its region cannot be taken in. */
struct step *flow_step_at(struct flow *flow, uint64_t address);
/* NULL at the end of the step's region. */
struct step *flow_next(struct flow *flow, struct step *step);
/* NULL unless the region is a part of the function. */
struct piece *flow_piece_of(const struct flow *flow, const struct region *region);
void flow_add_edge(struct flow *flow, const struct step *source, struct step *target,
                   const struct state *state);
void flow_set_exit(struct flow *flow, struct step *step, enum exit_kind kind, const struct state *state);
void flow_queue(struct flow *flow, struct block *block);

#endif
