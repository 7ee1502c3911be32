#include "harness/views/stacks/printer.h"

#include "harness/results/frame_json.h"
#include "harness/system/message.h"
#include "harness/system/text.h"
#include "harness/views/stacks/graph_text.h"

struct printer {
    struct recording *recording;
    struct printer_options options;
    struct namer *namer;
    GArray *chain;
    struct call_graph *graph;
};

bool stack_format_parse(const char *name, enum stack_format *format, GError **error)
{
    static const char *const names[] = {[FORMAT_TEXT] = "text",
                                        [FORMAT_JSONL] = "jsonl",
                                        [FORMAT_FOLDED] = "folded",
                                        [FORMAT_TREE] = "tree",
                                        [FORMAT_FLAT] = "flat"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (strcmp(names[i], name) == 0) {
            *format = i;
            return true;
        }
    }
    return fail(error, "--format takes flat, text, jsonl, folded or tree, not '%s'", name);
}

struct printer *printer_create(struct recording *recording, const struct printer_options *options)
{
    struct printer *printer = g_new(struct printer, 1);
    enum graph_detail detail = options->format == FORMAT_FLAT   ? BY_NAME_INLINING_AND_MODULE
                               : options->format == FORMAT_TREE ? BY_NAME_AND_INLINING
                                                                : BY_NAME;

    *printer = (struct printer){recording, *options, namer_create(&options->names), chain_create(),
                                call_graph_create(detail)};
    return printer;
}

void printer_destroy(struct printer *printer)
{
    if (!printer)
        return;
    call_graph_destroy(printer->graph);
    g_array_unref(printer->chain);
    namer_destroy(printer->namer);
    g_free(printer);
}

static json_t *with_line(const struct printer *printer, json_t *object, const struct source_frame *source)
{
    if (printer->options.names.with_lines) {
        json_object_set_new(object, "file", json_text(source->file));
        json_object_set_new(object, "line", source->line ? json_integer(source->line) : json_null());
    }
    return object;
}

static void add_names(const struct printer *printer, const struct sample *sample, const struct frame *frame,
                      json_t *object)
{
    struct frame_place place = frame_place(sample->space, frame->pc, frame->kind);
    const struct names *names = namer_find(printer->namer, &place, frame->pc, frame->kind);

    if (names && names->start)
        json_object_set_new(object, "function_start", json_address(names->start));
    with_line(printer, object, names ? &names->frames[names->inlined_count] : &(struct source_frame){0});
    if (!printer->options.names.with_inlined)
        return;

    json_t *inlined = json_array();

    for (size_t i = 0; names && i < names->inlined_count; i++)
        json_array_append_new(
            inlined, with_line(printer, json_pack("{so}", "symbol", json_text(names->frames[i].function)),
                               &names->frames[i]));
    json_object_set_new(object, "inlined", inlined);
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

    json_t *frames = frames_json(sample, stack, printer->options.with_registers);

    for (size_t i = 0; i < stack->count; i++)
        add_names(printer, sample, &stack->frames[i], json_array_get(frames, i));
    json_object_set_new(line, "frames", frames);

    char *text = json_dumps(line, JSON_COMPACT);

    puts(text);
    free(text);
}

void printer_add(struct printer *printer, const struct sample *sample, const struct stack *stack)
{
    if (printer->options.format == FORMAT_JSONL) {
        if (stack)
            print_json_line(printer, sample, stack);
        return;
    }
    chain_fill(printer->chain, printer->recording, printer->namer, sample, stack);
    if (printer->options.format == FORMAT_TEXT)
        chain_print(printer->chain, sample, stack);
    else
        call_graph_add(printer->graph, sample, printer->chain, NULL);
}

void printer_finish(struct printer *printer)
{
    if (printer->options.format == FORMAT_FOLDED)
        call_graph_print_folded(printer->graph);
    else if (printer->options.format == FORMAT_TREE)
        call_graph_print_tree(printer->graph, printer->options.least_percent);
    else if (printer->options.format == FORMAT_FLAT)
        call_graph_print_flat(printer->graph, printer->options.least_percent);
    namer_warn(printer->namer);
}
