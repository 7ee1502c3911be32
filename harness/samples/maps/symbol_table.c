#include "harness/samples/maps/symbol_table.h"

#include "harness/samples/maps/demangle.h"
#include "harness/system/sort.h"

/* Bounds a look-up among ranges that overlap without end. */
#define MAX_OVERLAPS_SEARCHED 4096
#define RECENT_COUNT 1024

struct entry {
    struct symbol_definition definition;
    const char *shown; /* demangled when it is first needed */
};

/* What is sorted and searched, apart from the entries so that both are quick. */
struct range {
    uint64_t start, end;
    uint64_t reach; /* the greatest end of this range and all before it */
    size_t entry;
};

struct symbol_table {
    enum symbol_overlap overlap;
    GArray *entries;
    GArray *ranges; /* NULL until the first look-up */
    GStringChunk *names;
    /* Stacks come back to the same return addresses over and over. */
    struct answer {
        uint64_t address;
        struct symbol symbol; /* without a name if there is none */
        bool is_known;
    } * recent;
};

struct symbol_table *symbol_table_create(enum symbol_overlap overlap)
{
    struct symbol_table *table = g_new0(struct symbol_table, 1);

    table->overlap = overlap;
    table->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    table->names = g_string_chunk_new(4096);
    return table;
}

void symbol_table_destroy(struct symbol_table *table)
{
    if (!table)
        return;
    g_array_unref(table->entries);
    g_clear_pointer(&table->ranges, g_array_unref);
    g_string_chunk_free(table->names);
    g_free(table->recent);
    g_free(table);
}

const char *symbol_table_keep(struct symbol_table *table, const char *name)
{
    return g_string_chunk_insert(table->names, name);
}

void symbol_table_add(struct symbol_table *table, const struct symbol_definition *definition)
{
    struct entry entry = {.definition = *definition};

    g_array_append_val(table->entries, entry);
}

static struct entry *entry_at(const struct symbol_table *table, size_t index)
{
    return &g_array_index(table->entries, struct entry, index);
}

/* A label inside a function that has a size names nothing, and any other reaches to the next symbol. */
static void settle_labels(struct symbol_table *table)
{
    struct range *ranges = (struct range *)table->ranges->data;
    size_t count = table->ranges->len, next = 0;
    uint64_t sized_reach = 0, reach = 0;

    for (size_t i = 0; i < count; i++) {
        for (; next < count && ranges[next].start <= ranges[i].start; next++)
            if (!entry_at(table, ranges[next].entry)->definition.is_label)
                sized_reach = MAX(sized_reach, ranges[next].end);

        struct symbol_definition *definition = &entry_at(table, ranges[i].entry)->definition;

        if (definition->is_label) {
            if (ranges[i].start < sized_reach)
                ranges[i].end = ranges[i].start;
            else if (next < count)
                ranges[i].end = MIN(ranges[i].end, ranges[next].start);
            definition->size = ranges[i].end - ranges[i].start;
        }
        reach = MAX(reach, ranges[i].end);
        ranges[i].reach = reach;
    }
}

static void build_index(struct symbol_table *table)
{
    if (table->ranges)
        return;
    table->recent = g_new0(struct answer, RECENT_COUNT);
    table->ranges = g_array_sized_new(FALSE, FALSE, sizeof(struct range), table->entries->len);
    for (size_t i = 0; i < table->entries->len; i++) {
        const struct symbol_definition *definition = &entry_at(table, i)->definition;
        uint64_t size = MIN(definition->size, UINT64_MAX - definition->start);
        struct range range = {.start = definition->start, .end = definition->start + size, .entry = i};

        if (!definition->is_data)
            g_array_append_val(table->ranges, range);
    }
    sort_unless_sorted(table->ranges, compare_addresses);
    settle_labels(table);
}

/* An exported name wins, so that a function is called the same with and without its debug file. */
static bool is_better_alias(const struct symbol_definition *one, const struct symbol_definition *other)
{
    size_t underscores = strspn(one->name, "_"), other_underscores = strspn(other->name, "_");
    size_t length = strcspn(one->name, "@"), other_length = strcspn(other->name, "@");

    if (one->is_local != other->is_local)
        return other->is_local;
    if (underscores != other_underscores)
        return underscores < other_underscores;
    if (one->is_weak != other->is_weak)
        return other->is_weak;
    return length != other_length ? length < other_length : strncmp(one->name, other->name, length) < 0;
}

static bool is_better(const struct symbol_table *table, const struct range *one, const struct range *other)
{
    if (table->overlap == OVERLAP_LATEST_WINS)
        return one->entry > other->entry;
    return one->start == other->start && is_better_alias(&entry_at(table, one->entry)->definition,
                                                         &entry_at(table, other->entry)->definition);
}

static const char *shown_name(struct symbol_table *table, struct entry *entry)
{
    const char *name = entry->definition.name;

    if (entry->shown)
        return entry->shown;

    /* A JIT compiler's names are text, in which "@" is not the start of a version. */
    size_t length = table->overlap == OVERLAP_LATEST_WINS ? strlen(name) : strcspn(name, "@");
    g_autofree char *bare = g_strndup(name, length);
    g_autofree char *demangled = demangle(bare);
    g_autofree char *shown =
        g_strconcat(demangled ? demangled : bare, strcmp(name + length, "@plt") == 0 ? "@plt" : "", NULL);

    entry->shown = strcmp(shown, name) == 0 ? name : symbol_table_keep(table, shown);
    return entry->shown;
}

static bool describe(struct symbol_table *table, struct entry *entry, struct symbol *symbol)
{
    if (entry)
        *symbol = (struct symbol){shown_name(table, entry), entry->definition.start, entry->definition.size};
    return entry;
}

static struct entry *find_at(const struct symbol_table *table, uint64_t address)
{
    const struct range *ranges = (const struct range *)table->ranges->data, *best = NULL;
    size_t low = count_at_or_below(table->ranges, address);

    for (size_t i = low; i > 0 && ranges[i - 1].reach > address && low - i < MAX_OVERLAPS_SEARCHED; i--)
        if (ranges[i - 1].end > address && (!best || is_better(table, &ranges[i - 1], best)))
            best = &ranges[i - 1];
    return best ? entry_at(table, best->entry) : NULL;
}

bool symbol_table_at(struct symbol_table *table, uint64_t address, struct symbol *symbol)
{
    build_index(table);

    struct answer *answer = &table->recent[(address ^ address / RECENT_COUNT) % RECENT_COUNT];

    if (!answer->is_known || answer->address != address) {
        *answer = (struct answer){.address = address, .is_known = true};
        describe(table, find_at(table, address), &answer->symbol);
    }
    if (answer->symbol.name)
        *symbol = answer->symbol;
    return answer->symbol.name;
}

static bool has_raw_name(const struct entry *entry, const char *name)
{
    if (entry->definition.name[0] != name[0] || !g_str_has_prefix(entry->definition.name, name))
        return false;

    const char *rest = entry->definition.name + strlen(name);

    return !*rest || (*rest == '@' && strcmp(rest, "@plt") != 0);
}

static struct entry *find_named(struct symbol_table *table, const char *name, bool is_demangled)
{
    struct entry *best = NULL;

    for (size_t i = 0; i < table->entries->len; i++) {
        struct entry *entry = entry_at(table, i);
        bool matches = is_demangled
                           ? entry->definition.name[0] == '_' && !strcmp(shown_name(table, entry), name)
                           : has_raw_name(entry, name);

        /* A function's cold part demangles to the function's own name, from a longer one. */
        if (matches && (!best || is_better_alias(&entry->definition, &best->definition)))
            best = entry;
    }
    return best;
}

bool symbol_table_named(struct symbol_table *table, const char *name, struct symbol *symbol)
{
    build_index(table);
    return describe(table, find_named(table, name, false), symbol) ||
           describe(table, find_named(table, name, true), symbol);
}
