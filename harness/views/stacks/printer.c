#include "harness/views/stacks/printer.h"

#include "harness/results/frame_json.h"
#include "harness/system/message.h"
#include "harness/system/text.h"
#include "harness/views/stacks/graph.h"

struct printer {
    struct recording *recording;
    struct printer_options options;
    GArray *chain;
    struct call_graph *graph;
};

bool stack_format_parse(const char *name, enum stack_format *format, GError **error)
{
    static const char *const names[] = {
        [FORMAT_TEXT] = "text", [FORMAT_JSONL] = "jsonl", [FORMAT_FOLDED] = "folded", [FORMAT_TREE] = "tree"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (strcmp(names[i], name) == 0) {
            *format = i;
            return true;
        }
    }
    return fail(error, "--format takes text, jsonl, folded or tree, not '%s'", name);
}

struct printer *printer_create(struct recording *recording, const struct printer_options *options)
{
    struct printer *printer = g_new(struct printer, 1);

    *printer = (struct printer){recording, *options, chain_create(), call_graph_create()};
    return printer;
}

void printer_destroy(struct printer *printer)
{
    if (!printer)
        return;
    call_graph_destroy(printer->graph);
    g_array_unref(printer->chain);
    g_free(printer);
}

static void print_json_line(const struct printer *printer, const struct sample *sample,
                            const struct stack *stack)
{
    g_autoptr(json_t) line =
        json_pack("{sI sI sI ss so}", "sample", (json_int_t)sample->index, "pid", (json_int_t)sample->pid,
                  "tid", (json_int_t)sample->tid, "arch", sample->arch ? sample->arch->name : "unknown",
                  "stop", json_text(stack->stop));

    if (*stack->detail)
        json_object_set_new(line, "detail", json_text(stack->detail));
    json_object_set_new(line, "comm", json_text(sample->command));
    json_object_set_new(line, "event", json_text(sample->event));
    json_object_set_new(line, "time", json_integer((json_int_t)sample->time));
    json_object_set_new(line, "period", json_integer((json_int_t)sample->period));
    json_object_set_new(line, "frames", frames_json(sample, stack, printer->options.with_registers));

    char *text = json_dumps(line, JSON_COMPACT);

    puts(text);
    free(text);
}

static void add_chain(struct printer *printer, const struct sample *sample, const struct stack *stack)
{
    if (printer->options.format == FORMAT_TEXT)
        chain_print(printer->chain, sample, stack);
    else
        call_graph_add(printer->graph, sample, printer->chain);
}

void printer_add(struct printer *printer, const struct sample *sample, const struct stack *stack)
{
    if (printer->options.format == FORMAT_JSONL) {
        print_json_line(printer, sample, stack);
        return;
    }
    chain_start(printer->chain, printer->recording, sample);
    for (size_t i = 0; i < stack->count; i++)
        chain_add_user_frame(printer->chain, sample, stack->frames[i].pc, stack->frames[i].kind);
    add_chain(printer, sample, stack);
}

void printer_add_recorded(struct printer *printer, const struct sample *sample, const uint64_t *user_frames,
                          size_t user_frame_count)
{
    if (printer->options.format == FORMAT_JSONL)
        return;
    chain_start(printer->chain, printer->recording, sample);
    for (size_t i = 0; i < user_frame_count; i++)
        chain_add_user_frame(printer->chain, sample, user_frames[i], i ? FRAME_RETURN : FRAME_INTERRUPTED);
    add_chain(printer, sample, NULL);
}

void printer_finish(struct printer *printer)
{
    if (printer->options.format == FORMAT_FOLDED)
        call_graph_print_folded(printer->graph);
    else if (printer->options.format == FORMAT_TREE)
        call_graph_print_tree(printer->graph, printer->options.least_percent);
}
