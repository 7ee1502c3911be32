#include "harness/check/steps.h"

#include "harness/check/judge/circumstances.h"
#include "harness/check/judge/place.h"
#include "harness/check/row_features.h"
#include "harness/check/sites.h"
#include "harness/results/features.h"

/* The features that depend on the rest of the stack, or on the samples so far. */
enum context {
    CONTEXT_INNERMOST,
    CONTEXT_RETURN,
    CONTEXT_INTERRUPTED,
    CONTEXT_TRAMPOLINE,
    CONTEXT_ROOT,
    CONTEXT_CALLER_AT_ZERO,
    CONTEXT_SAME_SP,
    CONTEXT_LOWER_SP,
    CONTEXT_ZERO_FRAME_POINTER,
    CONTEXT_CALLER_ZERO_FRAME_POINTER,
    CONTEXT_MET_BOTH_WAYS,
    CONTEXT_ABOVE_PLT_STUB,
    CONTEXT_NO_ROW,
    CONTEXT_UNREADABLE,
    CONTEXT_ABOVE_NO_ROW,
    CONTEXT_PAST_THE_SAMPLE,
    CONTEXT_LEFT_OUT,
    CONTEXT_DEPENDS_ON, /* plus an enum rule_form */
};

static const char *const context_names[CONTEXT_DEPENDS_ON] = {
    [CONTEXT_INNERMOST] = "innermost",
    [CONTEXT_RETURN] = "caller",
    [CONTEXT_INTERRUPTED] = "interrupted",
    [CONTEXT_TRAMPOLINE] = "trampoline",
    [CONTEXT_ROOT] = "root",
    [CONTEXT_CALLER_AT_ZERO] = "caller-at-zero",
    [CONTEXT_SAME_SP] = "same-sp",
    [CONTEXT_LOWER_SP] = "lower-sp",
    [CONTEXT_ZERO_FRAME_POINTER] = "zero-frame-pointer",
    [CONTEXT_CALLER_ZERO_FRAME_POINTER] = "caller-zero-frame-pointer",
    [CONTEXT_MET_BOTH_WAYS] = "met-both-ways",
    [CONTEXT_ABOVE_PLT_STUB] = "above-plt-stub",
    [CONTEXT_NO_ROW] = "no-row",
    [CONTEXT_UNREADABLE] = "unreadable",
    [CONTEXT_ABOVE_NO_ROW] = "above-no-row",
    [CONTEXT_PAST_THE_SAMPLE] = "past-the-sample",
    [CONTEXT_LEFT_OUT] = FEATURE_LEFT_OUT,
};

#define BIT_IF(condition, context) ((condition) ? 1u << (context) : 0u)

/* A site in one context. Places are counted, and not samples, so that a loop weighs no more than other code.
 */
struct step_place {
    const struct site *site;
    const void *owner; /* the struct failed_steps that has counted it, or NULL where it passed */
    unsigned context;
};

struct steps {
    struct sites *sites;
    GHashTable *places; /* a set of struct step_place */
    GHashTable *failed; /* a finding and its step's features, as text, to the struct failed_steps */
    const struct arch_register *frame_pointer;
    bool lacks_debug_frame;
    struct site *stack[MAX_FRAMES]; /* of the sample in hand */
};

static guint hash_place(gconstpointer key)
{
    const struct step_place *place = key;

    return g_direct_hash(place->site) * 31 + place->context;
}

static gboolean places_are_equal(gconstpointer one, gconstpointer other)
{
    const struct step_place *left = one, *right = other;

    return left->site == right->site && left->owner == right->owner && left->context == right->context;
}

struct steps *steps_create(bool lacks_debug_frame)
{
    struct steps *steps = g_new(struct steps, 1);

    steps->lacks_debug_frame = lacks_debug_frame;
    steps->sites = sites_create();
    steps->places = g_hash_table_new_full(hash_place, places_are_equal, g_free, NULL);
    steps->failed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return steps;
}

void steps_destroy(struct steps *steps)
{
    g_hash_table_unref(steps->failed);
    g_hash_table_unref(steps->places);
    sites_destroy(steps->sites);
    g_free(steps);
}

static void find_sites(struct steps *steps, const struct walk_setting *setting, size_t count)
{
    steps->frame_pointer = arch_register_by_role(setting->sample->arch, ROLE_FRAME_POINTER);
    for (size_t i = 0; i < count; i++) {
        steps->stack[i] = sites_obtain(steps->sites, setting, &setting->reference->frames[i]);
        steps->stack[i]->was_above_plt_stub |= i > 0 && steps->stack[i - 1]->is_plt_stub;
    }
}

/* A register that a callee's rule loses shows only in the step that needs it. */
static unsigned context_of_callees(const struct steps *steps, size_t index)
{
    const struct site *callee = steps->stack[index - 1];
    unsigned context = BIT_IF(steps->stack[index]->was_above_plt_stub, CONTEXT_ABOVE_PLT_STUB) |
                       BIT_IF(callee->is_uncovered, CONTEXT_ABOVE_NO_ROW);

    for (uint64_t left = steps->stack[index]->needed_registers; left; left &= left - 1) {
        enum rule_form form = FORM_SAME_VALUE;

        for (size_t i = index; form == FORM_SAME_VALUE && i > 0 && steps->stack[i - 1]->row; i--)
            form = rule_form(&steps->stack[i - 1]->row->registers[__builtin_ctzll(left)]);
        context |= 1u << (CONTEXT_DEPENDS_ON + form);
    }
    return context;
}

static bool has_zero_frame_pointer(const struct steps *steps, const struct frame *frame)
{
    const struct arch_register *pointer = steps->frame_pointer;

    return pointer && registers_has(&frame->registers, pointer->number) &&
           !frame->registers.value[pointer->number];
}

static unsigned context_of_caller(const struct steps *steps, const struct frame *frame,
                                  const struct frame *caller)
{
    bool has_sps = frame->has_sp && caller->has_sp;

    return BIT_IF(!caller->pc, CONTEXT_CALLER_AT_ZERO) |
           BIT_IF(has_sps && caller->sp == frame->sp, CONTEXT_SAME_SP) |
           BIT_IF(has_sps && caller->sp < frame->sp, CONTEXT_LOWER_SP) |
           BIT_IF(has_zero_frame_pointer(steps, caller), CONTEXT_CALLER_ZERO_FRAME_POINTER);
}

/* A pc that has been above a PLT stub has that one feature for what a cache may hold of it. */
static unsigned context_of_roles(const struct site *site, bool is_met_both_ways)
{
    return BIT_IF(is_met_both_ways && !site->was_above_plt_stub, CONTEXT_MET_BOTH_WAYS);
}

static unsigned context_of(const struct steps *steps, const struct stack *reference, size_t index)
{
    const struct frame *frame = &reference->frames[index];

    return (index ? context_of_callees(steps, index) : 1u << CONTEXT_INNERMOST) |
           (index + 1 < reference->count ? context_of_caller(steps, frame, frame + 1) : 1u << CONTEXT_ROOT) |
           BIT_IF(has_zero_frame_pointer(steps, frame), CONTEXT_ZERO_FRAME_POINTER) |
           BIT_IF(frame->kind == FRAME_RETURN, CONTEXT_RETURN) |
           BIT_IF(frame->kind == FRAME_INTERRUPTED && index, CONTEXT_INTERRUPTED) |
           BIT_IF(frame->kind == FRAME_TRAMPOLINE, CONTEXT_TRAMPOLINE) |
           BIT_IF(steps->stack[index]->is_uncovered, CONTEXT_NO_ROW) |
           BIT_IF(steps->lacks_debug_frame && steps->stack[index]->is_in_debug_frame, CONTEXT_LEFT_OUT) |
           context_of_roles(steps->stack[index], steps->stack[index]->is_met_both_ways);
}

/* Returns whether it is new. */
static bool add_place(struct steps *steps, struct step_place place)
{
    return !g_hash_table_contains(steps->places, &place) &&
           g_hash_table_add(steps->places, g_memdup2(&place, sizeof place));
}

static void add_passed(struct steps *steps, const struct stack *reference, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        unsigned context = context_of(steps, reference, i);

        if (context != steps->stack[i]->last_passed_context || !context)
            add_place(steps, (struct step_place){steps->stack[i], NULL, context});
        steps->stack[i]->last_passed_context = context;
    }
}

void steps_add_correct(struct steps *steps, const struct walk_setting *setting)
{
    const struct stack *reference = setting->reference;

    find_sites(steps, setting, reference->count);
    add_passed(steps, reference, reference->count - !stack_reached_root(reference));
}

static void append_context(GString *text, unsigned context)
{
    for (unsigned left = context; left; left &= left - 1) {
        unsigned bit = __builtin_ctz(left);

        if (bit < CONTEXT_DEPENDS_ON)
            g_string_append(text, context_names[bit]);
        else
            g_string_append(g_string_append(text, "depends-on:"), rule_form_name(bit - CONTEXT_DEPENDS_ON));
        g_string_append_c(text, ' ');
    }
}

static GPtrArray *split_features(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    GPtrArray *features = g_ptr_array_new_with_free_func(g_free);

    for (char **word = words; *word; word++)
        if (**word)
            texts_add_once(&features, *word);
    texts_sort(features);
    return features;
}

static void add_failed(struct steps *steps, const struct walk_setting *setting, struct finding *finding,
                       struct step_place place, const char *features)
{
    g_autofree char *key = g_strdup_printf("%p %s", (void *)finding, features);
    struct failed_steps *failed = g_hash_table_lookup(steps->failed, key);
    uint64_t sample = setting->sample->index, depth = setting->reference->count;

    if (!failed) {
        failed = parts_add_new(&finding->steps, &failed_steps_schema);
        failed->features = split_features(features);
        failed->ranges = ranges_new();
        g_hash_table_insert(steps->failed, g_steal_pointer(&key), failed);
    }
    if (!failed->places || depth < failed->depth) {
        failed->shallowest_sample = sample;
        failed->depth = depth;
    }
    place.owner = failed;
    failed->places += add_place(steps, place);
    ranges_add(failed->ranges, sample, sample);
}

/* Nobody knows how far an unwinder had come when it crashed or hung, so every step is under suspicion. */
static struct step_place describe_fatal(struct steps *steps, const struct walk_setting *setting,
                                        const struct verdict *verdict, GString *features)
{
    const struct stack *reference = setting->reference;
    struct frame blamed = blamed_frame(setting, verdict);
    struct step_place place = {.site = sites_obtain(steps->sites, setting, &blamed)};

    find_sites(steps, setting, reference->count);
    g_string_append(features, place.site->features);
    for (size_t i = 0; i < reference->count; i++) {
        if (!strstr(features->str, steps->stack[i]->features))
            g_string_append(features, steps->stack[i]->features);
        place.context |= context_of(steps, reference, i);
    }
    return place;
}

static struct step_place describe_blamed(struct steps *steps, const struct walk_setting *setting,
                                         const struct verdict *verdict, GString *features)
{
    size_t index = MIN(verdict->blamed_frame, setting->reference->count - 1);

    find_sites(steps, setting, index + 1);
    add_passed(steps, setting->reference, index);

    struct step_place place = {steps->stack[index], NULL, context_of(steps, setting->reference, index)};

    /* The judge also knows the pcs of the unwinder's wrong answers. A trampoline's pc is exact in both roles.
     */
    if (place.site->is_row_boundary && !(place.site->row && place.site->row->is_signal_frame))
        place.context |= context_of_roles(place.site, circumstances_of(setting, verdict) &
                                                          CIRCUMSTANCE_BIT(CIRCUMSTANCE_MET_BOTH_WAYS));
    place.context |= BIT_IF(cause_is_in(verdict->reason, SAMPLE_CAUSES), CONTEXT_PAST_THE_SAMPLE);
    /* The unwinder is at fault without a row only where the judge's second reader has found one. */
    if (place.site->is_uncovered && verdict->cause == CAUSE_UNWINDER)
        place.context = (place.context & ~(1u << CONTEXT_NO_ROW)) | 1u << CONTEXT_UNREADABLE;
    g_string_append(features, place.site->features);
    return place;
}

void steps_add_failure(struct steps *steps, const struct walk_setting *setting, const struct verdict *verdict,
                       struct finding *finding)
{
    g_autoptr(GString) features = g_string_new(NULL);
    struct step_place place = outcome_is_fatal(verdict->outcome)
                                  ? describe_fatal(steps, setting, verdict, features)
                                  : describe_blamed(steps, setting, verdict, features);

    append_context(features, place.context);
    add_failed(steps, setting, finding, place, features->str);
}

/* The range list of the indexes of these among all. */
static char *describe_indexes(const GPtrArray *all, const GPtrArray *features)
{
    g_autoptr(GArray) indexes = ranges_new();

    list_foreach (const char, feature, all)
        if (texts_contain(features, feature))
            ranges_add(indexes, feature_index, feature_index);
    return ranges_describe(indexes);
}

static gint compare_pairs(gconstpointer left, gconstpointer right)
{
    return strcmp((*(struct pair *const *)left)->name, (*(struct pair *const *)right)->name);
}

static guint hash_likeness(gconstpointer key)
{
    const struct step_place *place = key;

    return g_direct_hash(place->site->features) * 31 + place->context;
}

static gboolean places_are_alike(gconstpointer one, gconstpointer other)
{
    const struct step_place *left = one, *right = other;

    return left->site->features == right->site->features && left->context == right->context;
}

static GPtrArray *features_of_place(const struct step_place *place)
{
    g_autoptr(GString) text = g_string_new(place->site->features);

    append_context(text, place->context);
    return split_features(text->str);
}

void steps_write_passed(const struct steps *steps, struct run *run)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(hash_likeness, places_are_alike);
    GHashTableIter iterator;
    gpointer key, count;

    for (g_hash_table_iter_init(&iterator, steps->places); g_hash_table_iter_next(&iterator, &key, NULL);)
        if (!((const struct step_place *)key)->owner)
            g_hash_table_insert(counts, key,
                                GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key)) + 1));
    for (g_hash_table_iter_init(&iterator, counts); g_hash_table_iter_next(&iterator, &key, NULL);) {
        g_autoptr(GPtrArray) features = features_of_place(key);

        list_foreach (const char, feature, features)
            texts_add_once(&run->features, feature);
    }
    texts_sort(run->features);
    for (g_hash_table_iter_init(&iterator, counts); g_hash_table_iter_next(&iterator, &key, &count);) {
        g_autoptr(GPtrArray) features = features_of_place(key);
        g_autofree char *indexes = describe_indexes(run->features, features);

        pairs_obtain(&run->passed_steps, indexes)->count += GPOINTER_TO_SIZE(count);
    }
    if (run->passed_steps)
        g_ptr_array_sort(run->passed_steps, compare_pairs);
}
