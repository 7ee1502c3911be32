/* The formats of `unwind` that print a call graph. */
#ifndef UNWINDIFF_HARNESS_VIEWS_STACKS_GRAPH_TEXT_H
#define UNWINDIFF_HARNESS_VIEWS_STACKS_GRAPH_TEXT_H

#include "harness/views/stacks/graph.h"

/* "command;outer;inner WEIGHT", sorted. Where there are several events, each line starts with its own. */
void call_graph_print_folded(const struct call_graph *graph);
/* A tree for each event, heaviest branch first, without the branches below `least_percent`. */
void call_graph_print_tree(const struct call_graph *graph, double least_percent);
/* For each event, the functions by their own time, without those whose own time is below `least_percent`. */
void call_graph_print_flat(const struct call_graph *graph, double least_percent);

#endif
