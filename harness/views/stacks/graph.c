#include "harness/views/stacks/graph.h"

#include "harness/system/text.h"

struct call_graph {
    enum graph_detail detail;
    struct node root;
    GHashTable *nodes;  /* by parent and label */
    GHashTable *labels; /* by value */
    /* These two save making a label again. */
    GHashTable *link_labels[2]; /* by key_of_link(), for physical and for inlined frames */
    GHashTable *heading_labels; /* by text */
    GStringChunk *texts;
};

static guint hash_pointers(const void *one, const void *other)
{
    return ((uintptr_t)one * 31 + (uintptr_t)other) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static guint hash_node(const void *key)
{
    const struct node *node = key;

    return hash_pointers(node->parent, node->label);
}

static gboolean is_same_node(const void *left, const void *right)
{
    const struct node *first = left, *second = right;

    return first->parent == second->parent && first->label == second->label;
}

static guint hash_label(const void *key)
{
    const struct label *label = key;

    return hash_pointers(label->text, label->module);
}

static gboolean is_same_label(const void *left, const void *right)
{
    const struct label *first = left, *second = right;

    return first->text == second->text && first->module == second->module && first->kind == second->kind;
}

struct call_graph *call_graph_create(enum graph_detail detail)
{
    struct call_graph *graph = g_new(struct call_graph, 1);

    *graph = (struct call_graph){
        .detail = detail,
        .nodes = g_hash_table_new_full(hash_node, is_same_node, g_free, NULL),
        .labels = g_hash_table_new_full(hash_label, is_same_label, g_free, NULL),
        .link_labels = {g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)},
        .heading_labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .texts = g_string_chunk_new(4096),
    };
    return graph;
}

void call_graph_destroy(struct call_graph *graph)
{
    g_hash_table_unref(graph->nodes);
    g_hash_table_unref(graph->labels);
    g_hash_table_unref(graph->link_labels[false]);
    g_hash_table_unref(graph->link_labels[true]);
    g_hash_table_unref(graph->heading_labels);
    g_string_chunk_free(graph->texts);
    g_free(graph);
}

static const char *intern(struct call_graph *graph, const char *text)
{
    g_autofree char *safe = printable(text);

    /* The folded format has no escape for its separator. */
    return g_string_chunk_insert_const(graph->texts, g_strdelimit(safe, ";", ':'));
}

static const struct label *make_label(struct call_graph *graph, const char *text, const char *module,
                                      enum label_kind kind)
{
    struct label wanted = {intern(graph, *text ? text : "[unknown]"), intern(graph, module), kind,
                           g_hash_table_size(graph->labels)};
    struct label *label = g_hash_table_lookup(graph->labels, &wanted);

    if (!label) {
        label = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(graph->labels, label);
    }
    return label;
}

static const struct label *label_of_heading(struct call_graph *graph, const char *text)
{
    const struct label *label = g_hash_table_lookup(graph->heading_labels, text);

    if (!label) {
        label = make_label(graph, text, "", LABEL_HEADING);
        g_hash_table_insert(graph->heading_labels, g_strdup(text), (void *)label);
    }
    return label;
}

/* An address that stays valid, and that only links with one label have, apart from being inlined or not. */
static const void *key_of_link(const struct chain_link *link)
{
    if (link->source)
        return link->source;
    if (link->function)
        return link->function;
    if (link->module)
        return link->module->file;
    return link->in_kernel ? "[kernel]" : "[unknown]";
}

/* Code without a name goes by its module's name in brackets, as flame-graph tools expect. */
static char *text_of_link(const struct chain_link *link, const char *module)
{
    GString *text = g_string_new(link->function);

    if (!link->function)
        g_string_printf(text, module[0] == '[' ? "%s" : "[%s]", module);
    if (link->source) {
        g_autofree char *file = g_path_get_basename(link->source->file);

        g_string_append_printf(text, " (%s:%u)", file, link->source->line);
    }
    return g_string_free(text, FALSE);
}

static const struct label *label_of_link(struct call_graph *graph, const struct chain_link *link)
{
    GHashTable *known = graph->link_labels[link->is_inlined];
    const struct label *label = g_hash_table_lookup(known, key_of_link(link));

    if (label)
        return label;

    const char *module = link->module      ? module_short_name(link->module)
                         : link->in_kernel ? "[kernel]"
                                           : "[unknown]";
    g_autofree char *text = text_of_link(link, module);
    enum label_kind kind = link->is_inlined && graph->detail != BY_NAME ? LABEL_INLINED : LABEL_FUNCTION;

    if (graph->detail == BY_NAME_INLINING_AND_MODULE)
        label = make_label(graph, text, module, link->in_kernel ? LABEL_KERNEL : kind);
    else
        label = make_label(graph, text, "", kind);
    g_hash_table_insert(known, (void *)key_of_link(link), (void *)label);
    return label;
}

static struct node *child_of(struct call_graph *graph, struct node *parent, const struct label *label)
{
    struct node wanted = {.parent = parent, .label = label, .next_sibling = parent->first_child};
    struct node *node = g_hash_table_lookup(graph->nodes, &wanted);

    if (!node) {
        node = parent->first_child = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(graph->nodes, node);
    }
    return node;
}

void call_graph_add(struct call_graph *graph, const struct sample *sample, const GArray *chain,
                    const char *const *breaks)
{
    struct node *node = child_of(graph, &graph->root, label_of_heading(graph, sample->event));

    node->sample_count++;
    node->total += sample->period;
    for (; breaks && *breaks; breaks++) {
        node = child_of(graph, node, make_label(graph, *breaks, "", LABEL_BREAK));
        node->total += sample->period;
    }
    node = child_of(graph, node, label_of_heading(graph, sample->command));
    node->total += sample->period;
    for (size_t i = chain->len; i > 0; i--) {
        const struct chain_link *link = &g_array_index(chain, struct chain_link, i - 1);

        if (node->recent_key != key_of_link(link) || node->recent_is_inlined != link->is_inlined) {
            node->recent_key = key_of_link(link);
            node->recent_is_inlined = link->is_inlined;
            node->recent_child = child_of(graph, node, label_of_link(graph, link));
        }
        node = node->recent_child;
        node->total += sample->period;
    }
    node->self += sample->period;
}

const struct node *call_graph_root(const struct call_graph *graph)
{
    return &graph->root;
}

size_t call_graph_label_count(const struct call_graph *graph)
{
    return g_hash_table_size(graph->labels);
}

int label_compare(const struct label *one, const struct label *other)
{
    int break_order = (one->kind == LABEL_BREAK) - (other->kind == LABEL_BREAK);
    int name_order = break_order ?: strcmp(one->text, other->text) ?: strcmp(one->module, other->module);

    return name_order ?: (int)one->kind - (int)other->kind;
}

static int by_label(const void *left, const void *right)
{
    const struct node *const *first = left, *const *second = right;

    return label_compare((*first)->label, (*second)->label);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct node *const *first = left, *const *second = right;

    if ((*first)->total == (*second)->total)
        return by_label(left, right);
    return (*first)->total < (*second)->total ? 1 : -1;
}

GPtrArray *node_children(const struct node *node, double least_weight, enum node_order order)
{
    GPtrArray *children = g_ptr_array_new();

    for (struct node *child = node->first_child; child; child = child->next_sibling)
        if ((double)child->total >= least_weight)
            g_ptr_array_add(children, child);
    g_ptr_array_sort(children, order == ORDER_BY_LABEL ? by_label : heaviest_first);
    return children;
}

/* Without recursion, since inlining makes a chain many times as deep as its frames. */
GArray *node_descendants(const struct node *node, double least_weight, enum node_order order)
{
    GArray *visits = g_array_new(FALSE, FALSE, sizeof(struct visit));
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct visit));

    for (unsigned depth = 0;;) {
        g_autoptr(GPtrArray) children = node_children(node, least_weight, order);

        for (size_t i = children->len; i > 0; i--) {
            struct visit child = {children->pdata[i - 1], depth, i == 1, i == children->len};

            g_array_append_val(pending, child);
        }
        if (pending->len == 0)
            return visits;

        struct visit next = g_array_index(pending, struct visit, pending->len - 1);

        g_array_set_size(pending, pending->len - 1);
        g_array_append_val(visits, next);
        node = next.node;
        depth = next.depth + 1;
    }
}
