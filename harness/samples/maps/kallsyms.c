#include "harness/samples/maps/kallsyms.h"

#include "harness/system/sort.h"

/* Keeps an address that is in no listed function, such as a BPF program's, from taking the name below it. */
#define MAX_FUNCTION_SIZE (1 << 20)

struct function {
    uint64_t address;
    char *name; /* runs on to the end of the text until name_of() cuts it */
};

struct kallsyms {
    char *text;
    GArray *functions; /* by address */
};

/* "ADDRESS TYPE NAME". To a user who may not see them, all addresses are zero. */
static void add_line(struct kallsyms *list, char *line)
{
    struct function function = {0};

    /* strtoull() would be most of the cost of reading the list. */
    for (; g_ascii_isxdigit(*line); line++)
        function.address = function.address << 4 | ((*line & 0xf) + (*line > '9' ? 9 : 0));
    if (function.address && line[0] == ' ' && line[1] && strchr("tTwW", line[1]) && line[2] == ' ') {
        function.name = line + 3;
        g_array_append_val(list->functions, function);
    }
}

struct kallsyms *kallsyms_read(const char *path)
{
    struct kallsyms *list = g_new0(struct kallsyms, 1);

    list->functions = g_array_new(FALSE, FALSE, sizeof(struct function));
    if (path)
        g_file_get_contents(path, &list->text, NULL, NULL);
    for (char *line = list->text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        add_line(list, line);
    }
    sort_unless_sorted(list->functions, compare_addresses);
    return list;
}

void kallsyms_destroy(struct kallsyms *list)
{
    if (!list)
        return;
    g_array_unref(list->functions);
    g_free(list->text);
    g_free(list);
}

static const char *name_of(const struct function *function)
{
    function->name[strcspn(function->name, " \t\r\n")] = '\0';
    return function->name;
}

/*
 * Of several names for one address, the last is the function's, and those before it mark a section's start.
 */
bool kallsyms_at(struct kallsyms *list, uint64_t address, struct symbol *symbol)
{
    const struct function *functions = (const struct function *)list->functions->data;
    size_t low = count_at_or_below(list->functions, address);

    if (low == 0 || address - functions[low - 1].address >= MAX_FUNCTION_SIZE)
        return false;

    uint64_t start = functions[low - 1].address;
    uint64_t room = low < list->functions->len ? functions[low].address - start : MAX_FUNCTION_SIZE;

    *symbol = (struct symbol){name_of(&functions[low - 1]), start, MIN(room, MAX_FUNCTION_SIZE)};
    return true;
}

uint64_t kallsyms_address_of(struct kallsyms *list, const char *name)
{
    for (size_t i = 0; i < list->functions->len; i++) {
        const struct function *function = &g_array_index(list->functions, struct function, i);

        if (strcmp(name_of(function), name) == 0)
            return function->address;
    }
    return 0;
}
