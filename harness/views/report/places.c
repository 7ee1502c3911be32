#include "harness/views/report/places.h"

#include "harness/disassembly/listings.h"
#include "harness/results/ranges.h"
#include "harness/samples/capture/input.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"
#include "harness/views/report/report.h"

#define MAX_FUNCTION_BYTES 65536
/* Code that has neither a symbol nor an FDE is shown from its first blamed address. */
#define NAMELESS_BYTES 96

struct place {
    json_t *json;
    uint64_t start, size;
    /* For each byte of the function: whether a sample stood there, then whether each run was right there. */
    uint8_t *marks;
};

/* The places in one module. */
struct module_places {
    GHashTable *by_function;
    GPtrArray *places;
    char *file; /* once a sample has shown where it is */
};

/* The runs on one input and architecture. */
struct group {
    size_t number;
    const json_t *holders; /* runs and "cfi" entries */
    GPtrArray *correct;    /* of each holder, its ranges or NULL */
    GHashTable *modules;   /* from a recorded path to struct module_places */
    json_t *results;
    GHashTable *listing_numbers;
};

static void free_place(gpointer data)
{
    struct place *place = data;

    g_free(place->marks);
    g_free(place);
}

static void free_module_places(gpointer data)
{
    struct module_places *module = data;

    g_hash_table_unref(module->by_function);
    g_ptr_array_unref(module->places);
    g_free(module->file);
    g_free(module);
}

static uint64_t member_address(const json_t *object, const char *key)
{
    return g_ascii_strtoull(report_text(object, key), NULL, 16);
}

static struct place *create_place(struct group *group, const json_t *finding)
{
    struct place *place = g_new0(struct place, 1);

    place->start = member_address(finding, "function_start");
    place->size = MIN((uint64_t)member_count(finding, "function_size"), MAX_FUNCTION_BYTES);
    if (place->size == 0) {
        place->start = member_address(json_array_get(json_object_get(finding, "addresses"), 0), "offset");
        place->size = NAMELESS_BYTES;
    }
    place->marks = g_new0(uint8_t, place->size * (1 + json_array_size(group->holders)));
    place->json =
        json_pack("{s:I, s:o}", "group", (json_int_t)group->number, "start", json_address(place->start));
    json_array_append_new(json_object_get(group->results, "places"), place->json);
    return place;
}

static void add_finding(struct group *group, json_t *finding)
{
    const char *path = report_text(finding, "module_path");
    g_autofree char *function =
        g_strconcat(report_text(finding, "function_start"), " ", report_text(finding, "symbol"), NULL);
    struct module_places *module = g_hash_table_lookup(group->modules, path);

    if (!module) {
        module = g_new0(struct module_places, 1);
        module->by_function = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        module->places = g_ptr_array_new_with_free_func(free_place);
        g_hash_table_insert(group->modules, (gpointer)path, module);
    }
    if (!g_hash_table_contains(module->by_function, function)) {
        size_t number = json_array_size(json_object_get(group->results, "places"));

        g_hash_table_insert(module->by_function, g_strdup(function), GSIZE_TO_POINTER(number));
        g_ptr_array_add(module->places, create_place(group, finding));
    }
    json_object_set_new(finding, "place",
                        json_integer(GPOINTER_TO_SIZE(g_hash_table_lookup(module->by_function, function))));
}

static void note_files(struct group *group, const struct address_space *space)
{
    for (guint i = 0; i < space->modules->len; i++) {
        const struct module_layout *layout = &((const struct module *)space->modules->pdata[i])->layout;
        struct module_places *module = g_hash_table_lookup(group->modules, layout->name);

        if (module && !module->file && layout->kind == MODULE_ELF)
            module->file = g_strdup(layout->path);
    }
}

static void mark_sample(struct group *group, const struct sample *sample)
{
    uint64_t pc = sample->snapshot.registers.value[arch_pc(sample->arch)];
    const struct module *loaded = address_space_find(sample->space, pc);
    struct module_places *module = loaded ? g_hash_table_lookup(group->modules, loaded->layout.name) : NULL;

    for (guint i = 0; module && i < module->places->len; i++) {
        struct place *place = module->places->pdata[i];
        uint64_t offset = pc - loaded->layout.bias - place->start;

        if (offset >= place->size)
            continue;
        place->marks[offset] = true;
        for (guint run = 0; run < group->correct->len; run++)
            if (group->correct->pdata[run] && ranges_contain(group->correct->pdata[run], sample->index))
                place->marks[(run + 1) * place->size + offset] = true;
    }
}

static bool mark_samples(struct group *group, struct input *input, const struct arch *arch, GError **error)
{
    const json_t *run = json_array_get(group->holders, 0);
    const struct sample *sample;

    if (g_strcmp0(input_content_hash(input), json_member_text(run, "capture_hash")) != 0)
        return fail(error, "%s has changed since it was checked", input_path(input));
    while (input_next(input, &sample, error)) {
        if (!sample)
            return true;
        if (sample->arch != arch)
            continue;
        note_files(group, sample->space);
        mark_sample(group, sample);
    }
    return false;
}

static json_t *marked_offsets(const struct place *place, size_t row)
{
    json_t *offsets = json_array();

    for (uint64_t offset = 0; offset < place->size; offset++)
        if (place->marks[row * place->size + offset])
            json_array_append_new(offsets, json_integer((json_int_t)offset));
    return offsets;
}

/* Many inputs share the same functions of libc. */
static void attach_listing(struct group *group, struct place *place, json_t *lines)
{
    g_autofree char *text = json_dumps(lines, JSON_COMPACT);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    json_t *listings = json_object_get(group->results, "listings");
    json_t *right = json_array();
    gpointer number;

    if (!g_hash_table_lookup_extended(group->listing_numbers, digest, NULL, &number)) {
        number = GSIZE_TO_POINTER(json_array_size(listings));
        g_hash_table_insert(group->listing_numbers, g_steal_pointer(&digest), number);
        json_array_append(listings, lines);
    }
    for (guint run = 0; run < group->correct->len; run++)
        json_array_append_new(right, marked_offsets(place, run + 1));
    json_object_update_new(place->json,
                           json_pack("{s:I, s:o, s:o}", "listing", (json_int_t)GPOINTER_TO_SIZE(number),
                                     "ran", marked_offsets(place, 0), "right", right));
}

/* `input_fault` says why the input could not be read, if it could not. */
static void list_module(struct group *group, const struct arch *arch, const struct module_places *module,
                        const GError *input_fault)
{
    g_autoptr(GArray) listings = g_array_new(false, false, sizeof(struct listing));
    g_autoptr(json_t) all_lines = json_array();
    g_autoptr(GError) fault = input_fault ? g_error_copy(input_fault) : NULL;

    for (guint i = 0; i < module->places->len; i++) {
        const struct place *place = module->places->pdata[i];
        struct listing listing = {place->start, place->start + place->size, json_array()};

        json_array_append_new(all_lines, listing.lines);
        g_array_append_val(listings, listing);
    }
    if (!fault && !module->file)
        set_error(&fault, "this code is in no ELF file that the input has");
    if (!fault)
        listings_fill(arch, module->file, listings, &fault);
    for (guint i = 0; i < module->places->len; i++) {
        struct place *place = module->places->pdata[i];

        if (!fault && json_array_size(json_array_get(all_lines, i)) > 0)
            attach_listing(group, place, json_array_get(all_lines, i));
        else
            json_object_set_new(place->json, "note",
                                json_text(fault ? fault->message : "objdump finds no code at this address"));
    }
}

static void read_input(struct group *group)
{
    const json_t *run = json_array_get(group->holders, 0);
    const struct arch *arch = arch_by_name(report_text(run, "arch"));
    g_autoptr(GError) fault = NULL;
    g_autoptr(input_t) input = NULL;
    GHashTableIter iterator;
    gpointer module;

    if (!arch)
        set_error(&fault, "this unwindiff lacks the architecture");
    else if (!json_member_text(run, "capture_hash") || strcmp(report_text(run, "input"), "-") == 0)
        set_error(&fault, "the input was a pipe");
    else if ((input = input_open(report_text(run, "input"), json_member_text(run, "symfs"), &fault)))
        mark_samples(group, input, arch, &fault);
    g_hash_table_iter_init(&iterator, group->modules);
    while (g_hash_table_iter_next(&iterator, NULL, &module))
        list_module(group, arch, module, fault);
}

static void free_ranges(gpointer ranges)
{
    if (ranges)
        g_array_unref(ranges);
}

static void add_group(struct group group)
{
    g_autoptr(GPtrArray) correct = g_ptr_array_new_with_free_func(free_ranges);
    g_autoptr(GHashTable) modules = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_module_places);
    json_t *holder, *finding;
    size_t i, j;

    group.correct = correct;
    group.modules = modules;
    json_array_foreach (group.holders, i, holder) {
        g_ptr_array_add(correct, ranges_from_json(json_object_get(holder, "correct_ranges")));
        json_array_foreach (json_object_get(holder, "findings"), j, finding)
            add_finding(&group, finding);
    }
    if (g_hash_table_size(modules) > 0)
        read_input(&group);
}

/* Returns an object from what identifies an input to {"holders", "numbers"}. */
static json_t *group_by_input(const json_t *results)
{
    g_autoptr(json_t) holders = json_copy(json_object_get(results, "runs"));
    g_autoptr(json_t) latest_hashes = json_object();
    json_t *groups = json_object();
    json_t *holder;
    size_t index;

    json_array_extend(holders, json_object_get(results, "cfi"));
    json_array_foreach (holders, index, holder) {
        const char *input = report_text(holder, "input");

        /* A "cfi" entry has no hash of its own. */
        if (json_object_get(holder, "capture_hash"))
            json_object_set(latest_hashes, input, json_object_get(holder, "capture_hash"));

        g_autofree char *key =
            g_strjoin("\n", input, report_text(holder, "arch"), report_text(latest_hashes, input), NULL);

        if (!json_object_get(groups, key))
            json_object_set_new(groups, key, json_pack("{s:[], s:[]}", "holders", "numbers"));
        json_array_append(json_object_get(json_object_get(groups, key), "holders"), holder);
        json_array_append_new(json_object_get(json_object_get(groups, key), "numbers"),
                              json_integer((json_int_t)index));
    }
    return groups;
}

bool report_add_places(json_t *results, GError **error)
{
    g_autoptr(json_t) groups = group_by_input(results);
    g_autoptr(GHashTable) listing_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct group group = {.results = results, .listing_numbers = listing_numbers};
    const char *key;
    json_t *members;

    json_object_update_new(results, json_pack("{s:[], s:[], s:[]}", "groups", "listings", "places"));
    json_object_foreach (groups, key, members) {
        if (progress_due())
            progress_show("disassembling: %zu of %zu inputs", group.number, json_object_size(groups));
        json_array_append(json_object_get(results, "groups"), json_object_get(members, "numbers"));
        group.holders = json_object_get(members, "holders");
        add_group(group);
        group.number++;
        if (!interrupt_check(error))
            return false;
    }
    return true;
}
