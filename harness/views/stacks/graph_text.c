#include "harness/views/stacks/graph_text.h"

#include "harness/system/message.h"

#define MAX_MODULE_WIDTH 32

/* Cuts a text back to what the visit's ancestors have added. `lengths` remembers where each began. */
static void return_to_depth(GString *text, GArray *lengths, unsigned depth)
{
    if (depth < lengths->len)
        g_string_truncate(text, g_array_index(lengths, size_t, depth));
    g_array_append_val(g_array_set_size(lengths, depth), text->len);
}

void call_graph_print_folded(const struct call_graph *graph)
{
    const struct node *root = call_graph_root(graph), *event = root->first_child;
    g_autoptr(GArray) visits =
        node_descendants(event && !event->next_sibling ? event : root, 0, ORDER_BY_LABEL);
    g_autoptr(GArray) lengths = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autoptr(GString) path = g_string_new(NULL);

    if (event && event->next_sibling)
        message(
            "there are several events, whose weights do not compare, so each stack starts with its event; "
            "choose one with --event");
    for (size_t i = 0; i < visits->len; i++) {
        const struct visit *visit = &g_array_index(visits, struct visit, i);

        return_to_depth(path, lengths, visit->depth);
        g_string_append(path, visit->depth ? ";" : "");
        g_string_append(path, visit->node->label->text);
        if (visit->node->self)
            printf("%s %" PRIu64 "\n", path->str, visit->node->self);
    }
}

static double percent_of(const struct node *event, uint64_t weight)
{
    return 100 * (double)weight / (double)MAX(event->total, 1);
}

static const char *inlining_mark(const struct label *label)
{
    return label->kind == LABEL_INLINED ? " (inlined)" : "";
}

static void print_heading(const struct node *event)
{
    printf("# Samples: %" PRIu64 " of event '%s'\n# Event count: %" PRIu64 "\n#\n", event->sample_count,
           event->label->text, event->total);
}

/* As in perf, the tree moves to the right only where it branches, so that deep stacks stay readable. */
static void print_event_tree(const struct node *event, double least_percent)
{
    g_autoptr(GArray) visits =
        node_descendants(event, (double)event->total * least_percent / 100, ORDER_HEAVIEST_FIRST);
    g_autoptr(GArray) lengths = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autoptr(GString) margin = g_string_new(NULL);

    print_heading(event);
    printf("# Children      Self  Command, then callers above their callees\n");
    for (size_t i = 0; i < visits->len; i++) {
        const struct visit *visit = &g_array_index(visits, struct visit, i);
        const struct node *node = visit->node;
        bool indents = visit->depth == 1 || (visit->depth > 1 && !(visit->is_first && visit->is_last));

        return_to_depth(margin, lengths, visit->depth);
        printf("%9.2f%% %8.2f%%  %s%s%s%s\n", percent_of(event, node->total), percent_of(event, node->self),
               margin->str,
               !indents         ? ""
               : visit->is_last ? "`--"
                                : "|--",
               node->label->text, inlining_mark(node->label));
        g_string_append(margin, !indents ? "" : visit->is_last ? "   " : "|  ");
        if (i + 1 == visits->len || visit[1].depth == 0)
            putchar('\n');
    }
}

void call_graph_print_tree(const struct call_graph *graph, double least_percent)
{
    g_autoptr(GPtrArray) events = node_children(call_graph_root(graph), 0, ORDER_BY_LABEL);

    for (size_t i = 0; i < events->len; i++)
        print_event_tree(events->pdata[i], least_percent);
}

struct function_time {
    const struct label *label; /* NULL if the event has no such function */
    uint64_t self, total;
    bool is_on_path;
};

/* Indexed by label. A function that recurses counts once in a sample, by its outermost call. */
static GArray *add_up_functions(const struct call_graph *graph, const struct node *event)
{
    GArray *times = g_array_new(FALSE, TRUE, sizeof(struct function_time));
    g_autoptr(GArray) visits = node_descendants(event, 0, ORDER_BY_LABEL);
    g_autoptr(GPtrArray) path = g_ptr_array_new(); /* has NULL for all but the outermost call of each */

    g_array_set_size(times, call_graph_label_count(graph));
    for (size_t i = 0; i < visits->len; i++) {
        const struct visit *visit = &g_array_index(visits, struct visit, i);
        struct function_time *time = &g_array_index(times, struct function_time, visit->node->label->number);

        while (path->len > visit->depth) {
            struct function_time *left = g_ptr_array_remove_index(path, path->len - 1);

            if (left)
                left->is_on_path = false;
        }
        time->label = visit->node->label;
        time->self += visit->node->self;
        /* A command stands for its samples that have no frame at all. */
        time->total += visit->depth == 0 ? visit->node->self : time->is_on_path ? 0 : visit->node->total;
        g_ptr_array_add(path, time->is_on_path ? NULL : time);
        time->is_on_path = true;
    }
    return times;
}

static int most_self_first(const void *left, const void *right)
{
    const struct function_time *const *first = left, *const *second = right;

    if ((*first)->self != (*second)->self)
        return (*first)->self < (*second)->self ? 1 : -1;
    if ((*first)->total != (*second)->total)
        return (*first)->total < (*second)->total ? 1 : -1;
    return label_compare((*first)->label, (*second)->label);
}

static void print_event_flat(const struct call_graph *graph, const struct node *event, double least_percent)
{
    g_autoptr(GArray) times = add_up_functions(graph, event);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    size_t width = strlen("Module");

    for (size_t i = 0; i < times->len; i++) {
        struct function_time *time = &g_array_index(times, struct function_time, i);

        if (time->total && percent_of(event, time->self) >= least_percent) {
            g_ptr_array_add(rows, time);
            width = CLAMP(strlen(time->label->module), width, MAX_MODULE_WIDTH);
        }
    }
    g_ptr_array_sort(rows, most_self_first);
    print_heading(event);
    printf("#     Self  Children  %-*s  Function\n", (int)width, "Module");
    for (size_t i = 0; i < rows->len; i++) {
        const struct function_time *time = rows->pdata[i];

        printf("%9.2f%% %8.2f%%  %-*s  %s%s\n", percent_of(event, time->self), percent_of(event, time->total),
               (int)width, time->label->module, time->label->text, inlining_mark(time->label));
    }
    putchar('\n');
}

void call_graph_print_flat(const struct call_graph *graph, double least_percent)
{
    g_autoptr(GPtrArray) events = node_children(call_graph_root(graph), 0, ORDER_BY_LABEL);

    for (size_t i = 0; i < events->len; i++)
        print_event_flat(graph, events->pdata[i], least_percent);
}
