/* How many stacks reach a root, and what to do about the others. */
#include "harness/views/terminal/parts.h"

#define LISTED_SHARES 5

/* Of the entries for the same input as the one at `start`, the first that is the most complete. */
static const struct completeness *best_of_input(const GPtrArray *entries, guint start, guint *end)
{
    const struct completeness *best = entries->pdata[start], *entry;

    for (*end = start; (entry = list_at(entries, *end)) && strcmp(entry->input, best->input) == 0; ++*end)
        if (entry->complete > best->complete)
            best = entry;
    return best;
}

static void print_breakdown(const struct completeness *best)
{
    list_foreach (const struct share, part, best->modules)
        if (part_index < LISTED_SHARES)
            line(NULL, "  %s stops in %s on %.1f%%: %s", best->unwinder, part->module, part->share,
                 part->cause);
    list_foreach (const struct share, part, best->threads)
        if (part_index < LISTED_SHARES && best->threads->len > 1)
            line(NULL, "  thread %" PRIu64 " (%s) has %.1f%% of the samples, %.1f%% of them complete",
                 part->tid, part->command ?: "", part->share, part->complete);
    if (best->without_user_registers)
        line(NULL, "  %" PRIu64 " more samples have no user stack", best->without_user_registers);
    line(NULL, "  GDB was asked about %s", best->gdb_selection);
}

void print_completeness(const GPtrArray *entries)
{
    for (guint start = 0, end; start < list_length(entries); start = end) {
        const struct completeness *best = best_of_input(entries, start, &end);

        line(BOLD, "%s: %.1f%% of %" PRIu64 " samples reach a verified root, weighted by period", best->input,
             best->complete, best->samples);
        for (guint i = start; i < end; i++) {
            const struct completeness *entry = entries->pdata[i];
            g_autoptr(GString) causes = g_string_new(NULL);

            list_foreach (const struct share, part, entry->causes)
                g_string_append_printf(causes, "%s%s %.1f%%", causes->len ? ", " : "", part->cause,
                                       part->share);
            line(NULL, "  %-12s %5.1f%%  %s", entry->unwinder, entry->complete, causes->str);
        }
        print_breakdown(best);
        putchar('\n');
    }
}

static double unasked_share(const struct completeness *entry)
{
    list_foreach (const struct share, part, entry->causes)
        if (outcome_by_name(part->cause) == OUTCOME_UNASKED)
            return part->share;
    return 0;
}

void print_advice(const GPtrArray *entries)
{
    for (guint start = 0, end; start < list_length(entries); start = end) {
        const struct completeness *best = best_of_input(entries, start, &end);

        list_foreach (const char, advice, best->advice)
            line(NULL, "%s: %s", best->input, advice);
        for (guint i = start; i < end; i++) {
            const struct completeness *entry = entries->pdata[i];

            if (strcmp(entry->unwinder, "perf") == 0 &&
                entry->complete + unasked_share(entry) + 1 < best->complete)
                line(NULL,
                     "%s: perf completes %.1f%% of stacks, and %s %.1f%%: use `unwindiff unwind -u %s "
                     "--format folded`",
                     best->input, entry->complete, best->unwinder, best->complete, best->unwinder);
        }
    }
}
