#include "harness/views/report/places.h"

#include "harness/disassembly/listings.h"
#include "harness/samples/capture/input.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define MAX_FUNCTION_BYTES 65536
/* Code that has neither a symbol nor an FDE is shown from its first blamed address. */
#define NAMELESS_BYTES 96

struct place {
    json_t *json;
    uint64_t start, size;
    GArray *lines; /* of struct instruction_text */
    /* For each byte of the function: whether a sample stood there, then whether each run was right there. */
    uint8_t *marks;
};

/* The places in one module. */
struct module_places {
    GHashTable *by_function;
    GPtrArray *places;
    char *file; /* once a sample has shown where it is */
};

/* A run or a check of the CFI. */
struct member {
    size_t number;
    const char *input, *arch;
    const struct run *run; /* NULL for a check of the CFI */
    const GPtrArray *findings;
    const json_t *json;
};

/* The members that share an input and an architecture. */
struct group {
    size_t number;
    const GArray *members;
    GHashTable *modules; /* from a recorded path to struct module_places */
    json_t *document;
    GHashTable *listing_numbers;
};

static const struct member *member_at(const struct group *group, guint index)
{
    return &g_array_index(group->members, struct member, index);
}

static void free_place(gpointer data)
{
    struct place *place = data;

    g_array_unref(place->lines);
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

static struct place *create_place(struct group *group, const struct finding *finding)
{
    struct place *place = g_new0(struct place, 1);

    place->start = finding->function_start.value;
    place->size = MIN(finding->function_size, MAX_FUNCTION_BYTES);
    if (place->size == 0) {
        const struct blamed_address *first = list_at(finding->addresses, 0);

        place->start = first ? first->offset : 0;
        place->size = NAMELESS_BYTES;
    }
    place->marks = g_new0(uint8_t, place->size * (1 + group->members->len));
    place->lines = instruction_texts_new();
    place->json =
        json_pack("{s:I, s:o}", "group", (json_int_t)group->number, "start", json_address(place->start));
    json_array_append_new(json_object_get(group->document, "places"), place->json);
    return place;
}

static void add_finding(struct group *group, const struct finding *finding, json_t *json)
{
    const char *path = finding->module_path ?: "";
    g_autofree char *function =
        g_strdup_printf("%" PRIx64 " %s", finding->function_start.value, finding->symbol);
    struct module_places *module = g_hash_table_lookup(group->modules, path);

    if (!module) {
        module = g_new0(struct module_places, 1);
        module->by_function = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        module->places = g_ptr_array_new_with_free_func(free_place);
        g_hash_table_insert(group->modules, (gpointer)path, module);
    }
    if (!g_hash_table_contains(module->by_function, function)) {
        size_t number = json_array_size(json_object_get(group->document, "places"));

        g_hash_table_insert(module->by_function, g_strdup(function), GSIZE_TO_POINTER(number));
        g_ptr_array_add(module->places, create_place(group, finding));
    }
    json_object_set_new(json, "place",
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
        for (guint j = 0; j < group->members->len; j++)
            if (member_at(group, j)->run &&
                ranges_contain(member_at(group, j)->run->correct_ranges, sample->index))
                place->marks[(j + 1) * place->size + offset] = true;
    }
}

static bool mark_samples(struct group *group, struct input *input, const struct arch *arch, GError **error)
{
    const struct run *run = member_at(group, 0)->run;
    const struct sample *sample;

    if (g_strcmp0(input_content_hash(input), run->capture_hash) != 0)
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

static json_t *lines_json(const struct place *place)
{
    json_t *lines = json_array();

    for (guint i = 0; i < place->lines->len; i++) {
        const struct instruction_text *line = &g_array_index(place->lines, struct instruction_text, i);

        json_array_append_new(lines,
                              json_pack("[I, s]", (json_int_t)(line->address - place->start), line->text));
    }
    return lines;
}

/* Many inputs share the same functions of libc. */
static void attach_listing(struct group *group, struct place *place)
{
    g_autoptr(json_t) lines = lines_json(place);
    g_autofree char *text = json_dumps(lines, JSON_COMPACT);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    json_t *listings = json_object_get(group->document, "listings");
    json_t *right = json_array();
    gpointer number;

    if (!g_hash_table_lookup_extended(group->listing_numbers, digest, NULL, &number)) {
        number = GSIZE_TO_POINTER(json_array_size(listings));
        g_hash_table_insert(group->listing_numbers, g_steal_pointer(&digest), number);
        json_array_append(listings, lines);
    }
    for (guint run = 0; run < group->members->len; run++)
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
    g_autoptr(GError) fault = input_fault ? g_error_copy(input_fault) : NULL;

    for (guint i = 0; i < module->places->len; i++) {
        const struct place *place = module->places->pdata[i];
        struct listing listing = {place->start, place->start + place->size, place->lines};

        g_array_append_val(listings, listing);
    }
    if (!fault && !module->file)
        set_error(&fault, "this code is in no ELF file that the input has");
    if (!fault)
        listings_fill(arch, module->file, listings, &fault);
    for (guint i = 0; i < module->places->len; i++) {
        struct place *place = module->places->pdata[i];

        if (!fault && place->lines->len > 0)
            attach_listing(group, place);
        else
            json_object_set_new(place->json, "note",
                                json_text(fault ? fault->message : "objdump finds no code at this address"));
    }
}

static void read_input(struct group *group)
{
    const struct run *run = member_at(group, 0)->run;
    const struct arch *arch = arch_by_name(member_at(group, 0)->arch);
    g_autoptr(GError) fault = NULL;
    g_autoptr(input_t) input = NULL;
    GHashTableIter iterator;
    gpointer module;

    if (!arch)
        set_error(&fault, "this unwindiff lacks the architecture");
    else if (!run || !run->capture_hash || strcmp(run->input, "-") == 0)
        set_error(&fault, "the input was a pipe");
    else if ((input = input_open(run->input, run->symfs, &fault)))
        mark_samples(group, input, arch, &fault);
    g_hash_table_iter_init(&iterator, group->modules);
    while (g_hash_table_iter_next(&iterator, NULL, &module))
        list_module(group, arch, module, fault);
}

static void add_group(struct group group)
{
    g_autoptr(GHashTable) modules = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_module_places);
    json_t *numbers = json_array();

    group.modules = modules;
    for (guint i = 0; i < group.members->len; i++) {
        const struct member *member = member_at(&group, i);

        json_array_append_new(numbers, json_integer((json_int_t)member->number));
        list_foreach (const struct finding, finding, member->findings)
            add_finding(&group, finding,
                        json_array_get(json_object_get(member->json, "findings"), finding_index));
    }
    json_array_append_new(json_object_get(group.document, "groups"), numbers);
    if (g_hash_table_size(modules) > 0)
        read_input(&group);
}

struct grouping {
    GPtrArray *groups;         /* of arrays of struct member */
    GHashTable *by_key;        /* what identifies an input, to its group */
    GHashTable *latest_hashes; /* by input, since a check of the CFI has no hash of its own */
};

static void add_member(struct grouping *grouping, struct member member)
{
    if (member.run)
        g_hash_table_insert(grouping->latest_hashes, (gpointer)member.input, member.run->capture_hash);

    g_autofree char *key = g_strjoin("\n", member.input, member.arch,
                                     g_hash_table_lookup(grouping->latest_hashes, member.input), NULL);
    GArray *members = g_hash_table_lookup(grouping->by_key, key);

    if (!members) {
        members = g_array_new(FALSE, FALSE, sizeof member);
        g_ptr_array_add(grouping->groups, members);
        g_hash_table_insert(grouping->by_key, g_steal_pointer(&key), members);
    }
    g_array_append_val(members, member);
}

static GPtrArray *group_by_input(const struct results *results, const json_t *document)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) latest_hashes = g_hash_table_new(g_str_hash, g_str_equal);
    struct grouping grouping = {g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref), by_key,
                                latest_hashes};
    const json_t *runs = json_object_get(document, "runs"), *checks = json_object_get(document, "cfi");
    size_t number = 0;

    list_foreach (const struct run, run, results->runs)
        add_member(&grouping, (struct member){number++, run->input, run->arch, run, run->findings,
                                              json_array_get(runs, run_index)});
    list_foreach (const struct cfi_check, check, results->cfi)
        add_member(&grouping, (struct member){number++, check->input, check->arch, NULL, check->findings,
                                              json_array_get(checks, check_index)});
    return grouping.groups;
}

bool report_add_places(const struct results *results, json_t *document, GError **error)
{
    g_autoptr(GPtrArray) groups = group_by_input(results, document);
    g_autoptr(GHashTable) listing_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    json_object_update_new(document, json_pack("{s:[], s:[], s:[]}", "groups", "listings", "places"));
    for (guint i = 0; i < groups->len; i++) {
        if (progress_due())
            progress_show("disassembling: %u of %u inputs", i, groups->len);
        add_group((struct group){.number = i,
                                 .members = groups->pdata[i],
                                 .document = document,
                                 .listing_numbers = listing_numbers});
        if (!interrupt_check(error))
            return false;
    }
    return true;
}
