#include "harness/views/stacks/graph.h"

#include "harness/system/message.h"
#include "harness/system/text.h"

/* Below the root come the events, then the commands, then the functions. */
struct node {
    struct node *parent;
    const char *label; /* interned, so it is compared as a pointer */
    struct node *first_child, *next_sibling;
    /* The next sample most often takes the same way as the last, which saves looking its labels up. */
    struct node *recent_child;
    const void *recent_key;
    uint64_t total, self;  /* weights */
    uint64_t sample_count; /* of an event */
};

struct call_graph {
    struct node root;
    GHashTable *nodes;  /* by parent and label */
    GHashTable *labels; /* by the address of a symbol's name or a module's file, which stay where they are */
    GHashTable *labels_by_text;
    GStringChunk *texts;
};

static guint hash_node(const void *key)
{
    const struct node *node = key;

    return ((uintptr_t)node->parent * 31 + (uintptr_t)node->label) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static gboolean is_same_node(const void *left, const void *right)
{
    const struct node *first = left, *second = right;

    return first->parent == second->parent && first->label == second->label;
}

struct call_graph *call_graph_create(void)
{
    struct call_graph *graph = g_new0(struct call_graph, 1);

    graph->nodes = g_hash_table_new_full(hash_node, is_same_node, g_free, NULL);
    graph->labels = g_hash_table_new(NULL, NULL);
    graph->labels_by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    graph->texts = g_string_chunk_new(4096);
    return graph;
}

void call_graph_destroy(struct call_graph *graph)
{
    g_hash_table_unref(graph->nodes);
    g_hash_table_unref(graph->labels);
    g_hash_table_unref(graph->labels_by_text);
    g_string_chunk_free(graph->texts);
    g_free(graph);
}

static const char *make_label(struct call_graph *graph, const char *text)
{
    g_autofree char *safe = printable(*text ? text : "[unknown]");

    /* The folded format has no escape for its separator. */
    return g_string_chunk_insert_const(graph->texts, g_strdelimit(safe, ";", ':'));
}

static const char *label_of_text(struct call_graph *graph, const char *text)
{
    const char *label = g_hash_table_lookup(graph->labels_by_text, text);

    if (!label) {
        label = make_label(graph, text);
        g_hash_table_insert(graph->labels_by_text, g_strdup(text), (void *)label);
    }
    return label;
}

static const void *key_of_link(const struct chain_link *link)
{
    if (link->place.symbol.name)
        return link->place.symbol.name;
    if (link->place.module)
        return link->place.module->file;
    return link->in_kernel ? "[kernel]" : "[unknown]";
}

/* Code without a symbol goes by its module's name in brackets, as flame-graph tools expect. */
static const char *label_of_link(struct call_graph *graph, const struct chain_link *link)
{
    const void *key = key_of_link(link);
    const char *label = g_hash_table_lookup(graph->labels, key);

    if (label)
        return label;
    if (link->place.module && !link->place.symbol.name) {
        const char *name = module_short_name(link->place.module);
        g_autofree char *bracketed = name[0] == '[' ? g_strdup(name) : g_strdup_printf("[%s]", name);

        label = make_label(graph, bracketed);
    } else {
        label = make_label(graph, key);
    }
    g_hash_table_insert(graph->labels, (void *)key, (void *)label);
    return label;
}

static struct node *child_of(struct call_graph *graph, struct node *parent, const char *label)
{
    struct node wanted = {.parent = parent, .label = label, .next_sibling = parent->first_child};
    struct node *node = g_hash_table_lookup(graph->nodes, &wanted);

    if (!node) {
        node = parent->first_child = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(graph->nodes, node);
    }
    return node;
}

void call_graph_add(struct call_graph *graph, const struct sample *sample, const GArray *chain)
{
    struct node *event = child_of(graph, &graph->root, label_of_text(graph, sample->event));
    struct node *node = child_of(graph, event, label_of_text(graph, sample->command));

    event->sample_count++;
    event->total += sample->period;
    node->total += sample->period;
    for (size_t i = chain->len; i > 0; i--) {
        const struct chain_link *link = &g_array_index(chain, struct chain_link, i - 1);

        if (node->recent_key != key_of_link(link)) {
            node->recent_key = key_of_link(link);
            node->recent_child = child_of(graph, node, label_of_link(graph, link));
        }
        node = node->recent_child;
        node->total += sample->period;
    }
    node->self += sample->period;
}

static int by_label(const void *left, const void *right)
{
    const struct node *const *first = left, *const *second = right;

    return strcmp((*first)->label, (*second)->label);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct node *const *first = left, *const *second = right;

    if ((*first)->total == (*second)->total)
        return by_label(left, right);
    return (*first)->total < (*second)->total ? 1 : -1;
}

static GPtrArray *children_of(const struct node *node, double least_weight, GCompareFunc compare)
{
    GPtrArray *children = g_ptr_array_new();

    for (struct node *child = node->first_child; child; child = child->next_sibling)
        if ((double)child->total >= least_weight)
            g_ptr_array_add(children, child);
    g_ptr_array_sort(children, compare);
    return children;
}

static void print_folded_below(const struct node *node, GString *path)
{
    g_autoptr(GPtrArray) children = children_of(node, 0, by_label);
    size_t length = path->len;

    for (size_t i = 0; i < children->len; i++) {
        const struct node *child = children->pdata[i];

        g_string_append(path, length ? ";" : "");
        g_string_append(path, child->label);
        if (child->self)
            printf("%s %" PRIu64 "\n", path->str, child->self);
        print_folded_below(child, path);
        g_string_truncate(path, length);
    }
}

void call_graph_print_folded(struct call_graph *graph)
{
    g_autoptr(GString) path = g_string_new(NULL);
    const struct node *event = graph->root.first_child;

    if (event && event->next_sibling)
        message(
            "there are several events, whose weights do not compare, so each stack starts with its event; "
            "choose one with --event");
    print_folded_below(event && !event->next_sibling ? event : &graph->root, path);
}

struct tree_printer {
    double whole, least_weight;
    GString *margin;
};

static void print_row(const struct tree_printer *printer, const struct node *node, const char *joint)
{
    printf("%9.2f%% %8.2f%%  %s%s%s\n", 100 * (double)node->total / printer->whole,
           100 * (double)node->self / printer->whole, printer->margin->str, joint, node->label);
}

/* As in perf, the tree moves to the right only where it branches, so that deep stacks stay readable. */
static void print_tree_below(struct tree_printer *printer, const struct node *node, bool always_indents)
{
    g_autoptr(GPtrArray) children = children_of(node, printer->least_weight, heaviest_first);
    bool indents = always_indents || children->len > 1;
    size_t length = printer->margin->len;

    for (size_t i = 0; i < children->len; i++) {
        bool is_last = i + 1 == children->len;

        print_row(printer, children->pdata[i], !indents ? "" : is_last ? "`--" : "|--");
        g_string_append(printer->margin, !indents ? "" : is_last ? "   " : "|  ");
        print_tree_below(printer, children->pdata[i], false);
        g_string_truncate(printer->margin, length);
    }
}

static void print_event_tree(const struct node *event, double least_percent)
{
    g_autoptr(GString) margin = g_string_new(NULL);
    struct tree_printer printer = {
        .whole = (double)MAX(event->total, 1),
        .least_weight = (double)event->total * least_percent / 100,
        .margin = margin,
    };
    g_autoptr(GPtrArray) commands = children_of(event, printer.least_weight, heaviest_first);

    printf("# Samples: %" PRIu64 " of event '%s'\n# Event count: %" PRIu64 "\n#\n", event->sample_count,
           event->label, event->total);
    printf("# Children      Self  Command, then callers above their callees\n");
    for (size_t i = 0; i < commands->len; i++) {
        print_row(&printer, commands->pdata[i], "");
        print_tree_below(&printer, commands->pdata[i], true);
        putchar('\n');
    }
}

void call_graph_print_tree(struct call_graph *graph, double least_percent)
{
    g_autoptr(GPtrArray) events = children_of(&graph->root, 0, by_label);

    for (size_t i = 0; i < events->len; i++)
        print_event_tree(events->pdata[i], least_percent);
}
