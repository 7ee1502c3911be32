/*
 * Call chains added up by event, command and function, outermost first, and weighted by period. Its size
 * follows the number of distinct chains, not of samples.
 */
#ifndef UNWINDIFF_HARNESS_VIEWS_STACKS_GRAPH_H
#define UNWINDIFF_HARNESS_VIEWS_STACKS_GRAPH_H

#include "harness/views/stacks/chain.h"

enum label_kind {
    LABEL_FUNCTION,
    LABEL_INLINED,
    LABEL_KERNEL,
    LABEL_HEADING, /* an event or a command */
    LABEL_BREAK,   /* the cause for which stacks are broken, or the module in which they are */
};

/* Equal labels are one object. The texts are printable, and have no ";". */
struct label {
    const char *text;
    const char *module; /* "" where there is none */
    enum label_kind kind;
    size_t number; /* counts the graph's labels from 0 */
};

/* By text, but breaks come last. */
int label_compare(const struct label *one, const struct label *other);

/* Below the root come the events, then any breaks, then the commands, then the functions. */
struct node {
    const struct label *label;
    uint64_t total, self;  /* weights */
    uint64_t sample_count; /* of an event */
    struct node *parent, *first_child, *next_sibling;
    /* The next sample most often takes the same way as the last, which saves looking its labels up. */
    struct node *recent_child;
    const void *recent_key;
    bool recent_is_inlined;
};

/* What keeps two functions of one name apart. */
enum graph_detail {
    BY_NAME,
    BY_NAME_AND_INLINING,
    BY_NAME_INLINING_AND_MODULE,
};

struct call_graph;

struct call_graph *call_graph_create(enum graph_detail detail);
void call_graph_destroy(struct call_graph *graph);

/*
 * All samples must be of one recording, which must still be open. The chain hangs under `breaks`, a list that
 * ends with NULL, unless that is NULL.
 */
void call_graph_add(struct call_graph *graph, const struct sample *sample, const GArray *chain,
                    const char *const *breaks);

const struct node *call_graph_root(const struct call_graph *graph);
size_t call_graph_label_count(const struct call_graph *graph);

enum node_order {
    ORDER_BY_LABEL,
    ORDER_HEAVIEST_FIRST,
};

struct visit {
    const struct node *node;
    unsigned depth;
    bool is_first, is_last; /* among its listed siblings */
};

/* The children that weigh at least `least_weight`, as an array of struct node. */
GPtrArray *node_children(const struct node *node, double least_weight, enum node_order order);
/* All such nodes below one, as an array of struct visit: each before its children, which are one deeper.
 * The depth starts at 0. */
GArray *node_descendants(const struct node *node, double least_weight, enum node_order order);

#endif
