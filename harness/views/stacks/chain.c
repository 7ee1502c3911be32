#include "harness/views/stacks/chain.h"

#include <inttypes.h>
#include <stdio.h>

#include "harness/system/text.h"

#define NANOSECONDS_PER_SECOND 1000000000

GArray *chain_create(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct chain_link));
}

void chain_start(GArray *chain, struct recording *recording, const struct sample *sample)
{
    g_array_set_size(chain, 0);
    for (size_t i = 0; i < sample->kernel_frame_count; i++) {
        struct chain_link link = {.pc = sample->kernel_frames[i], .in_kernel = true};

        /*
         * As in perf: an interrupt leaves exact addresses among the return addresses, and nothing marks them.
         */
        recording_kernel_symbol(recording, link.pc, &link.place.symbol);
        g_array_append_val(chain, link);
    }
}

void chain_add_user_frame(GArray *chain, const struct sample *sample, uint64_t pc, enum frame_kind kind)
{
    struct chain_link link = {.pc = pc, .place = frame_place(sample->space, pc, kind)};

    g_array_append_val(chain, link);
}

static void print_text(const char *text)
{
    const char *end = text;

    while (g_ascii_isprint(*end))
        end++;

    g_autofree char *safe = *end ? printable(text) : NULL;

    fputs(safe ? safe : text, stdout);
}

static void print_link(const struct chain_link *link)
{
    const struct frame_place *place = &link->place;

    printf("\t%16" PRIx64 " ", link->pc);
    print_text(place->symbol.name ? place->symbol.name : "[unknown]");
    if (place->symbol.name)
        printf("+0x%" PRIx64, link->pc - place->symbol.start);
    fputs(" (", stdout);
    if (link->in_kernel)
        fputs("[kernel.kallsyms]", stdout);
    else
        print_text(place->module ? place->module->layout.name : "[unknown]");
    fputs(")\n", stdout);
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
    if (stack && !stack_reached_root(stack)) {
        printf("# sample %" PRIu64 " stops here: ", sample->index);
        print_text(stack->stop);
        fputs(*stack->detail ? ": " : "", stdout);
        print_text(stack->detail);
        putchar('\n');
    }
    putchar('\n');
}
