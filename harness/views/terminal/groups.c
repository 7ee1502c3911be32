#include "harness/results/group_text.h"
#include "harness/views/terminal/parts.h"
#include "harness/views/terminal/terminal.h"

#define LISTED_FAILING 20
#define LISTED_OTHERS 3

static void print_group(const struct failure_group *group)
{
    g_autofree char *extent = group_describe_extent(group), *example = group_describe_example(group);
    const char *mark = group->fails ? "FAIL" : group->expected ? "known" : "";

    line(group->fails ? RED : NULL, "  %-5s %s", mark, group->sentence);
    if (group->expected)
        line(NULL, "%8s%s", "", group->expected);
    line(NULL, "%8s%s", "", extent);
    line(NULL, "%8ssmallest example: %s", "", group->example->command ?: example);
}

/* Those that fail are the first of the list. */
static void print_first_groups(const GPtrArray *groups, guint failing_room, guint others_room)
{
    guint failing = 0, left_out = 0;

    list_foreach (const struct failure_group, group, groups)
        failing += group->fails;

    guint count = others_room ? list_length(groups) : failing;

    if (!count)
        return;
    line(BOLD, "%u probable bug%s", count, count == 1 ? "" : "s");
    for (guint i = 0; i < count; i++) {
        if (i < failing ? i < failing_room : i - failing < others_room)
            print_group(groups->pdata[i]);
        else
            left_out++;
    }
    if (left_out)
        line(NULL, "%8sand %u more; --all-findings lists them", "", left_out);
    putchar('\n');
}

void print_groups(const GPtrArray *groups, bool all)
{
    print_first_groups(groups, all ? G_MAXUINT : LISTED_FAILING, all ? G_MAXUINT : LISTED_OTHERS);
}

void results_print_failing_groups(const struct results *results)
{
    print_first_groups(results->groups, G_MAXUINT, 0);
}
