#include "harness/views/terminal/terminal.h"

#include "harness/results/baseline.h"
#include "harness/views/terminal/parts.h"

static json_int_t count_samples(const json_t *changes)
{
    json_int_t count = 0;

    for (size_t i = 0; i < json_array_size(changes); i++)
        count += member_count(json_array_get(changes, i), "count");
    return count;
}

static void print_heading(const json_t *changes, const char *title)
{
    json_int_t count = count_samples(changes);

    if (count)
        line(BOLD, "%s: %lld sample%s", title, (long long)count, count == 1 ? "" : "s");
    else
        line(BOLD, "%s: nothing", title);
}

static void print_changes(const json_t *changes, const char *title, const char *style)
{
    size_t index;
    json_t *change;

    print_heading(changes, title);
    json_array_foreach (changes, index, change) {
        line(style, "  %7lld  %-14s  %-14s  %s in %s  [%s]", (long long)member_count(change, "count"),
             text_of(change, "outcome"), text_of(change, "cause"),
             json_member_text(change, "symbol") ?: "no verdict",
             json_member_text(change, "module") ?: "any module", text_of(change, "id"));
        line(NULL, "%11s%s on %s (%s), samples %.60s%s", "", text_of(change, "unwinder"),
             text_of(change, "input"), text_of(change, "arch"), text_of(change, "ranges"),
             strlen(text_of(change, "ranges")) > 60 ? "..." : "");
    }
}

static void print_count(const json_t *baseline, const char *key, const char *text)
{
    if (member_count(baseline, key))
        line(NULL, "%lld samples %s", (long long)member_count(baseline, key), text);
}

/* Old faults are no news and may be many, so the terminal only counts them. */
static void print_baseline(const json_t *baseline)
{
    g_autoptr(json_t) broken = baseline_newly_broken(baseline);

    print_changes(broken, "Newly broken", RED);
    print_changes(json_object_get(baseline, "worse"), "Worse", RED);
    print_changes(json_object_get(baseline, "better"), "Better, but not correct", NULL);
    print_changes(json_object_get(baseline, "fixed"), "Newly fixed", GREEN);
    print_heading(json_object_get(baseline, "still_failing"), "Still failing");
    print_count(baseline, "no_longer_judged", "failed before, and have no verdict now");
    print_count(baseline, "claiming_less", "have the same right frames, with fewer SPs or registers claimed");
    print_count(baseline, "by_verdict_alone",
                "were compared by their verdicts alone: renew the older results");
}

void results_print_conclusion(const json_t *results)
{
    const json_t *baseline = json_object_get(results, "baseline");
    bool passed = json_is_true(json_object_get(results, "passed"));
    size_t index;
    json_t *remark;

    if (baseline)
        print_baseline(baseline);
    json_array_foreach (json_object_get(results, "warnings"), index, remark)
        line(NULL, "warning: %s", json_string_value(remark) ?: "");
    json_array_foreach (json_object_get(results, "problems"), index, remark)
        line(RED, "FAIL: %s", json_string_value(remark) ?: "");
    line(passed ? GREEN : RED, passed ? "The check passes." : "The check fails.");
}
