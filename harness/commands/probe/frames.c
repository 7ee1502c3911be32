/* Prints the variables' values in each frame of a sample in which the function is active. */
#include "harness/check/subjects/subject.h"
#include "harness/commands/probe/tally.h"
#include "harness/commands/probe/value.h"
#include "harness/system/text.h"

struct reader {
    const struct probe_request *request;
    struct input *input;
    struct subject *unwinder; /* NULL where the true stacks serve */
    GHashTable *files;        /* from struct module_file to whether it is the program */
    GHashTable *tally;
    bool saw_program;
    uint64_t printed;
};

/* One copy of the function in one physical frame. */
struct activation {
    struct probe_context context;
    struct probe_point point;
    int line;
};

static bool is_program(struct reader *reader, const struct module *module)
{
    gpointer matches;

    if (!g_hash_table_lookup_extended(reader->files, module->file, NULL, &matches)) {
        Elf *elf = module_elf(module);

        matches = GINT_TO_POINTER(elf && probe_program_is(reader->request->program, elf));
        g_hash_table_insert(reader->files, module->file, matches);
    }
    reader->saw_program |= matches != NULL;
    return matches;
}

/* Innermost first, as in a backtrace. */
static GArray *list_activations(struct reader *reader, const struct sample *sample, const struct stack *stack)
{
    GArray *activations = g_array_new(false, false, sizeof(struct activation));
    const GArray *copies = reader->request->function->copies;

    for (size_t i = 0; i < stack->count; i++) {
        /* A return address may lie in the next block, or the next function. */
        uint64_t inside = stack->frames[i].pc - (stack->frames[i].kind == FRAME_RETURN);
        const struct module *module = address_space_find(sample->space, inside);

        if (!module || !is_program(reader, module))
            continue;
        for (guint j = copies->len; j > 0; j--) {
            struct probe_point point = {.address = inside - module->layout.bias,
                                        .copy = &g_array_index(copies, struct probe_copy, j - 1)};

            if (dwarf_haspc(&point.copy->die, point.address) != 1)
                continue;

            struct activation activation = {.context = {.program = reader->request->program,
                                                        .subprogram = point.copy->subprogram,
                                                        .address = point.address,
                                                        .sample = sample,
                                                        .stack = stack,
                                                        .frame = i,
                                                        .bias = module->layout.bias},
                                            .point = point,
                                            .line = probe_copy_line_at(point.copy, point.address)};

            g_array_append_val(activations, activation);
        }
    }
    return activations;
}

static bool stands_where_asked(const struct probe_function *function, const GArray *activations)
{
    for (guint i = 0; i < activations->len; i++) {
        const struct activation *activation = &g_array_index(activations, struct activation, i);

        if (function->has_offset
                ? activation->point.address == activation->point.copy->entry + function->offset
                : function->line == 0 || activation->line == (int)function->line)
            return true;
    }
    return false;
}

static json_t *read_variable(struct reader *reader, const struct activation *activation,
                             const struct probe_argument *argument)
{
    const struct probe_context *context = &activation->context;
    g_autoptr(GError) fault = NULL;
    struct probe_object object;
    struct probe_place place;

    if (!probe_object_resolve(context, &activation->point, argument, &object, &fault))
        return probe_tally_add(reader->tally, argument, fault);

    bool has_address = probe_object_place(context, &object, 0, &place, NULL) && place.kind == PLACE_MEMORY &&
                       !object.bit_field && place.bit_count >= probe_object_bits(context, &object);
    g_autofree char *value = probe_value_text(context, &object, argument->type, &fault);
    json_t *entry = probe_tally_add(reader->tally, argument, fault);

    if (value)
        json_object_set_new(entry, "value", json_text(value));
    if (has_address)
        json_object_set_new(entry, "address",
                            json_address(arch_word(context->program->arch, place.term.addend)));
    return entry;
}

static json_t *describe_activation(struct reader *reader, const struct activation *activation)
{
    const struct probe_context *context = &activation->context;
    const struct probe_copy *copy = activation->point.copy;
    g_autoptr(GPtrArray) arguments = probe_arguments_expand(reader->request->arguments, &activation->point);
    json_t *variables = json_array();

    for (guint i = 0; i < arguments->len; i++)
        json_array_append_new(variables, read_variable(reader, activation, arguments->pdata[i]));
    return json_pack(
        "{s:I, s:I, s:o, s:o, s:b, s:b, s:o}", "sample", (json_int_t)context->sample->index, "frame",
        (json_int_t)context->frame, "pc", json_address(context->stack->frames[context->frame].pc), "line",
        activation->line < 0 ? json_null() : json_integer(activation->line), "inlined",
        probe_copy_is_inlined(copy), "in_prologue",
        context->address >= copy->entry && context->address < copy->body, "variables", variables);
}

static void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

static void print_line(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    g_autofree char *safe = printable(line);
    va_end(arguments);
    puts(safe);
}

static void print_as_text(const char *function, const struct activation *activation, const json_t *frame)
{
    g_autofree char *line = activation->line < 0 ? g_strdup("") : g_strdup_printf(":%d", activation->line);
    const json_t *entry;
    size_t index;

    print_line("  #%zu %s %s%s%s%s", activation->context.frame, json_member_text(frame, "pc"), function, line,
               json_is_true(json_object_get(frame, "inlined")) ? " (inlined)" : "",
               json_is_true(json_object_get(frame, "in_prologue"))
                   ? " (in its prologue: slots are not yet filled)"
                   : "");
    json_array_foreach (json_object_get(frame, "variables"), index, entry) {
        const char *name = json_member_text(entry, "variable");
        const char *value = json_member_text(entry, "value");
        const char *address = json_member_text(entry, "address");
        g_autofree char *status = g_strdelimit(g_strdup(json_member_text(entry, "status")), "-", ' ');

        if (value)
            print_line("      %s = %s%s%s", name, value, address ? "  at " : "", address ? address : "");
        else
            print_line("      %s is %s: %s", name, status, json_member_text(entry, "reason"));
    }
}

static bool print_sample(struct reader *reader, const struct sample *sample, bool was_chosen, GError **error)
{
    if (sample->arch != reader->request->program->arch)
        return true;

    const struct stack *stack = reader->unwinder
                                    ? subject_unwind(reader->unwinder, sample, UNWIND_REGISTERS, error)
                                    : input_truth(reader->input);

    if (!stack)
        return false;
    if (was_chosen && stack->status != STACK_ANSWERED)
        return fail(error, "sample %" PRIu64 " has no stack (%s); choose an unwinder with -u", sample->index,
                    stack->stop);

    g_autoptr(GArray) activations = list_activations(reader, sample, stack);

    if (activations->len == 0 || !(was_chosen || stands_where_asked(reader->request->function, activations)))
        return true;
    reader->printed++;
    if (!reader->request->as_json)
        printf("sample %" PRIu64 "\n", sample->index);
    for (guint i = 0; i < activations->len; i++) {
        const struct activation *activation = &g_array_index(activations, struct activation, i);
        g_autoptr(json_t) frame = describe_activation(reader, activation);

        if (reader->request->as_json) {
            json_dumpf(frame, stdout, JSON_COMPACT);
            putchar('\n');
        } else {
            print_as_text(reader->request->function->name, activation, frame);
        }
    }
    return true;
}

static bool print_samples(struct reader *reader, const struct probe_samples *samples, GError **error)
{
    const struct sample *sample;
    g_autoptr(subject_t) unwinder = NULL;

    if (!input_advance_to(reader->input, samples->index, &sample, error))
        return false;
    if (samples->unwinder || !input_truth(reader->input)) {
        unwinder = subject_open(samples->unwinder ? samples->unwinder : "builtin", reader->input,
                                SUBJECT_MAY_BE_LINKED, error);
        if (!unwinder)
            return false;
    }
    reader->unwinder = unwinder;
    if (samples->only_one)
        return print_sample(reader, sample, true, error);
    while (sample && !ferror(stdout))
        if (!print_sample(reader, sample, false, error) || !input_next(reader->input, &sample, error))
            return false;
    return true;
}

enum probe_result probe_print_values(const struct probe_request *request, const struct probe_samples *samples,
                                     GError **error)
{
    g_autoptr(input_t) input = input_open(samples->input, samples->symfs, error);
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) tally = probe_tally_create();
    struct reader reader = {.request = request, .input = input, .files = files, .tally = tally};

    if (!input || !print_samples(&reader, samples, error))
        return PROBE_FAILED;
    if (reader.printed > 0)
        return probe_tally_result(tally, request, error);
    if (!reader.saw_program) {
        set_error(error, "no frame is in %s: is it the build that %s recorded?", request->program->path,
                  samples->input);
        return PROBE_FAILED;
    }
    if (samples->only_one)
        message("%s is not active in sample %" PRIu64, request->function->name, samples->index);
    else
        message("%s is not active%s in any sample", request->function->name,
                request->function->line || request->function->has_offset ? " at that place" : "");
    return PROBE_UNRESOLVED;
}
