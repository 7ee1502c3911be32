#include "harness/views/stacks/chain.h"

#include <inttypes.h>
#include <stdio.h>

#include "harness/system/text.h"

#define NANOSECONDS_PER_SECOND 1000000000

GArray *chain_create(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct chain_link));
}

static void add_kernel_frame(GArray *chain, struct recording *recording, uint64_t pc)
{
    struct symbol symbol = {0};

    /* As in perf: an interrupt leaves exact addresses among the return addresses, and nothing marks them. */
    recording_kernel_symbol(recording, pc, &symbol);

    struct chain_link link = {.pc = pc, .in_kernel = true, .function = symbol.name, .start = symbol.start};

    g_array_append_val(chain, link);
}

static void add_user_frame(GArray *chain, struct namer *namer, const struct sample *sample, uint64_t pc,
                           enum frame_kind kind)
{
    struct frame_place place = frame_place(sample->space, pc, kind);
    const struct names *names = namer_find(namer, &place, pc, kind);
    struct chain_link link = {
        .pc = pc, .module = place.module, .function = place.symbol.name, .start = place.symbol.start};

    if (!names) {
        g_array_append_val(chain, link);
        return;
    }
    if (names->start)
        link.start = names->start + place.module->layout.bias;
    for (size_t i = 0; i <= names->inlined_count; i++) {
        link.is_inlined = i < names->inlined_count;
        link.function = names->frames[i].function;
        link.source = names->frames[i].file ? &names->frames[i] : NULL;
        g_array_append_val(chain, link);
    }
}

void chain_fill(GArray *chain, struct recording *recording, struct namer *namer, const struct sample *sample,
                const struct stack *stack)
{
    g_array_set_size(chain, 0);
    for (size_t i = 0; i < sample->kernel_frame_count; i++)
        add_kernel_frame(chain, recording, sample->kernel_frames[i]);
    for (size_t i = 0; stack && i < stack->count; i++)
        add_user_frame(chain, namer, sample, stack->frames[i].pc, stack->frames[i].kind);
    for (size_t i = 0; !stack && i < sample->recorded_frame_count; i++)
        add_user_frame(chain, namer, sample, sample->recorded_frames[i],
                       i ? FRAME_RETURN : FRAME_INTERRUPTED);
}

static void print_text(const char *text)
{
    const char *end = text;

    while (g_ascii_isprint(*end))
        end++;

    g_autofree char *safe = *end ? printable(text) : NULL;

    fputs(safe ? safe : text, stdout);
}

static const char *origin_of(const struct chain_link *link)
{
    if (link->is_inlined)
        return "inlined";
    if (link->in_kernel)
        return "[kernel.kallsyms]";
    return link->module ? link->module->layout.name : "[unknown]";
}

static void print_link(const struct chain_link *link)
{
    printf("\t%16" PRIx64 " ", link->pc);
    print_text(link->function ?: "[unknown]");
    if (link->function && link->start && !link->is_inlined)
        printf("+0x%" PRIx64, link->pc - link->start);
    fputs(" (", stdout);
    print_text(origin_of(link));
    fputs(")\n", stdout);
    if (link->source) {
        fputs("  ", stdout);
        print_text(link->source->file);
        printf(":%u\n", link->source->line);
    }
}

void chain_print(const GArray *chain, const struct sample *sample, const struct stack *stack)
{
    print_text(sample->command);
    printf(" %5d %5" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " ", (int)sample->tid,
           sample->time / NANOSECONDS_PER_SECOND, sample->time % NANOSECONDS_PER_SECOND / 1000,
           sample->period);
    print_text(sample->event);
    fputs(": \n", stdout);
    for (size_t i = 0; i < chain->len; i++)
        print_link(&g_array_index(chain, struct chain_link, i));
    /* The tools that read perf's text skip comments. */
    if (stack && !stack_reached_root(stack) && strcmp(stack->stop, STOP_RECORDED) != 0) {
        printf("# sample %" PRIu64 " stops here: ", sample->index);
        print_text(stack->stop);
        fputs(*stack->detail ? ": " : "", stdout);
        print_text(stack->detail);
        putchar('\n');
    }
    putchar('\n');
}
