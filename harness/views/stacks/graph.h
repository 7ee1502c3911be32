/*
 * Call chains added up by event, command and function, outermost first, and weighted by period. Its size
 * follows the number of distinct chains, not of samples.
 */
#ifndef UNWINDIFF_HARNESS_VIEWS_STACKS_GRAPH_H
#define UNWINDIFF_HARNESS_VIEWS_STACKS_GRAPH_H

#include "harness/views/stacks/chain.h"

struct call_graph;

struct call_graph *call_graph_create(void);
void call_graph_destroy(struct call_graph *graph);

/* All samples must be of one recording, which must still be open. */
void call_graph_add(struct call_graph *graph, const struct sample *sample, const GArray *chain);

/* "command;outer;inner WEIGHT", sorted. Where there are several events, each line starts with its own. */
void call_graph_print_folded(struct call_graph *graph);
/* A tree for each event, heaviest branch first, without the branches below `least_percent`. */
void call_graph_print_tree(struct call_graph *graph, double least_percent);

#endif
