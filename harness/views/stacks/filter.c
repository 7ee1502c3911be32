#include "harness/views/stacks/filter.h"

#include "harness/system/message.h"

#define MAX_CHOICES_SHOWN 10
/* The kernel keeps this much of a command's name. */
#define COMMAND_NAME_LENGTH 15

struct number_range {
    guint64 first, last;
};

struct sample_filter {
    const struct filter_options *options;
    GArray *pids, *tids, *indexes; /* of struct number_range, sorted and apart; empty for no restriction */
    bool has_accepted;
    GPtrArray *choices;
};

static bool parse_range(const char *text, struct number_range *range)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);

    return ends[0] && g_ascii_string_to_unsigned(ends[0], 10, 0, G_MAXUINT64, &range->first, NULL) &&
           g_ascii_string_to_unsigned(ends[ends[1] ? 1 : 0], 10, range->first, G_MAXUINT64, &range->last,
                                      NULL);
}

static int compare_firsts(const void *left, const void *right)
{
    const struct number_range *first = left, *second = right;

    return (first->first > second->first) - (first->first < second->first);
}

static void merge_ranges(GArray *ranges)
{
    size_t count = 0;

    g_array_sort(ranges, compare_firsts);
    for (size_t i = 0; i < ranges->len; i++) {
        struct number_range *all = (struct number_range *)ranges->data;

        if (count && all[i].first <= all[count - 1].last)
            all[count - 1].last = MAX(all[count - 1].last, all[i].last);
        else
            all[count++] = all[i];
    }
    g_array_set_size(ranges, count);
}

static bool parse_numbers(const char *option, char **lists, GArray *ranges, GError **error)
{
    for (; lists && *lists; lists++) {
        g_auto(GStrv) items = g_strsplit(*lists, ",", -1);

        if (!*items)
            return fail(error, "%s needs a number", option);
        for (char **item = items; *item; item++) {
            struct number_range range;

            if (!parse_range(g_strstrip(*item), &range))
                return fail(error, "%s takes numbers and ranges such as 3,7-9, not '%s'", option, *item);
            g_array_append_val(ranges, range);
        }
    }
    merge_ranges(ranges);
    return true;
}

struct sample_filter *sample_filter_create(const struct filter_options *options, GError **error)
{
    struct sample_filter *filter = g_new(struct sample_filter, 1);

    *filter = (struct sample_filter){
        .options = options,
        .pids = g_array_new(FALSE, FALSE, sizeof(struct number_range)),
        .tids = g_array_new(FALSE, FALSE, sizeof(struct number_range)),
        .indexes = g_array_new(FALSE, FALSE, sizeof(struct number_range)),
        .choices = g_ptr_array_new_with_free_func(g_free),
    };
    if (parse_numbers("--pid", options->pids, filter->pids, error) &&
        parse_numbers("--tid", options->tids, filter->tids, error) &&
        parse_numbers("--samples", options->indexes, filter->indexes, error))
        return filter;
    sample_filter_destroy(filter);
    return NULL;
}

void sample_filter_destroy(struct sample_filter *filter)
{
    if (!filter)
        return;
    g_array_unref(filter->pids);
    g_array_unref(filter->tids);
    g_array_unref(filter->indexes);
    g_ptr_array_unref(filter->choices);
    g_free(filter);
}

static int compare_with_range(const void *key, const void *element)
{
    const uint64_t *number = key;
    const struct number_range *range = element;

    return (*number > range->last) - (*number < range->first);
}

static bool allows_number(const GArray *ranges, uint64_t number)
{
    return ranges->len == 0 ||
           bsearch(&number, ranges->data, ranges->len, sizeof(struct number_range), compare_with_range);
}

typedef bool name_matcher(const char *name, const char *wanted, size_t length);

static bool command_matches(const char *name, const char *wanted, size_t length)
{
    size_t kept = strlen(name) == COMMAND_NAME_LENGTH ? MIN(length, COMMAND_NAME_LENGTH) : length;

    return strlen(name) == kept && strncmp(name, wanted, kept) == 0;
}

/* "cycles" stands for "cycles:u" and "cycles/period=1000/" too. */
static bool event_matches(const char *name, const char *wanted, size_t length)
{
    return strncmp(name, wanted, length) == 0 && strchr(":/", name[length]);
}

static bool allows_name(char **lists, const char *name, name_matcher *matches)
{
    if (!lists)
        return true;
    for (; *lists; lists++) {
        /* A name may have commas of its own. */
        if (strcmp(*lists, name) == 0)
            return true;
        for (const char *item = *lists; *item; item += strspn(item, ",")) {
            size_t length = strcspn(item, ",");

            if (matches(name, item, length))
                return true;
            item += length;
        }
    }
    return false;
}

static void note_choice(struct sample_filter *filter, const struct sample *sample)
{
    g_autofree char *choice =
        g_strdup_printf("pid %u, command %s, event %s", sample->pid, sample->command, sample->event);

    if (!g_ptr_array_find_with_equal_func(filter->choices, choice, g_str_equal, NULL))
        g_ptr_array_add(filter->choices, g_strdelimit(g_steal_pointer(&choice), "\n", '?'));
}

bool sample_filter_accepts(struct sample_filter *filter, const struct sample *sample, bool has_index)
{
    bool accepts = (has_index ? allows_number(filter->indexes, sample->index) : filter->indexes->len == 0) &&
                   allows_number(filter->pids, sample->pid) && allows_number(filter->tids, sample->tid) &&
                   allows_name(filter->options->commands, sample->command, command_matches) &&
                   allows_name(filter->options->events, sample->event, event_matches);

    filter->has_accepted |= accepts;
    if (!filter->has_accepted && filter->choices->len < MAX_CHOICES_SHOWN)
        note_choice(filter, sample);
    return accepts;
}

bool sample_filter_is_past(const struct sample_filter *filter, uint64_t index)
{
    const GArray *indexes = filter->indexes;

    return indexes->len && index >= g_array_index(indexes, struct number_range, indexes->len - 1).last;
}

void sample_filter_warn_if_empty(const struct sample_filter *filter)
{
    if (filter->has_accepted || filter->choices->len == 0)
        return;

    g_autoptr(GString) choices = g_string_new(NULL);

    for (size_t i = 0; i < filter->choices->len; i++)
        g_string_append_printf(choices, "\n  %s", (const char *)filter->choices->pdata[i]);
    message("warning: no sample passes the filters; the first samples have:%s", choices->str);
}
