#include "harness/views/terminal/terminal.h"

#include "harness/results/baseline.h"
#include "harness/views/terminal/parts.h"

#define RANGES_WIDTH 60
#define LISTED_CHANGES 10

static void print_heading(const GPtrArray *changes, const char *title)
{
    uint64_t count = 0;

    list_foreach (const struct change, change, changes)
        count += change->finding.count;
    if (count)
        line(BOLD, "%s: %" PRIu64 " sample%s", title, count, count == 1 ? "" : "s");
    else
        line(BOLD, "%s: nothing", title);
}

static void print_changes(const GPtrArray *changes, const char *title, const char *style)
{
    g_autoptr(GPtrArray) sorted = NULL;

    parts_add_all(&sorted, changes);
    findings_sort(sorted);
    print_heading(changes, title);
    for (guint i = 0; i < MIN(list_length(sorted), LISTED_CHANGES); i++) {
        const struct change *change = sorted->pdata[i];
        const struct finding *finding = &change->finding;
        g_autofree char *ranges = ranges_describe(finding->ranges);

        line(style, "  %7" PRIu64 "  %-14s  %-14s  %s in %s  [%s]", finding->count,
             outcome_name(finding->outcome), finding->cause ? cause_name(finding->cause) : "",
             finding->symbol ?: "no verdict", finding->module ?: "any module", finding->id ?: "");
        line(NULL, "%11s%s on %s (%s), samples %.*s%s", "", change->unwinder, change->input, change->arch,
             RANGES_WIDTH, ranges, strlen(ranges) > RANGES_WIDTH ? "..." : "");
    }
    if (list_length(sorted) > LISTED_CHANGES)
        line(NULL, "%11sand %u more findings; --json lists them", "", sorted->len - LISTED_CHANGES);
}

static void print_count(uint64_t count, const char *text)
{
    if (count)
        line(NULL, "%" PRIu64 " samples %s", count, text);
}

/* Old faults are no news and may be many, so the terminal only counts them. */
static void print_baseline(const struct baseline *baseline)
{
    g_autoptr(GPtrArray) broken = baseline_newly_broken(baseline);

    print_changes(broken, "Newly broken", RED);
    print_changes(baseline->changes[CHANGE_WORSE], "Worse", RED);
    print_changes(baseline->changes[CHANGE_BETTER], "Better, but not correct", NULL);
    print_changes(baseline->changes[CHANGE_FIXED], "Newly fixed", GREEN);
    print_heading(baseline->changes[CHANGE_STILL_FAILING], "Still failing");
    print_count(baseline->no_longer_judged, "failed before, and have no verdict now");
    print_count(baseline->claiming_less, "have the same right frames, with fewer SPs or registers claimed");
    print_count(baseline->by_verdict_alone, "were compared by their verdicts alone: renew the older results");
}

void results_print_conclusion(const struct results *results)
{
    bool passed = results->passed.value;

    if (results->baseline)
        print_baseline(results->baseline);
    list_foreach (const char, warning, results->warnings)
        line(NULL, "warning: %s", warning);
    list_foreach (const char, problem, results->problems)
        line(RED, "FAIL: %s", problem);
    line(passed ? GREEN : RED, passed ? "The check passes." : "The check fails.");
}
