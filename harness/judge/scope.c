#include "harness/judge/scope.h"

#include "harness/judge/disassembly.h"
#include "harness/judge/findings.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

/* A function of the scope that was entered. */
struct entered {
    const struct arch *arch;
    char *module, *path, *function;
    uint64_t start, size;
    GHashTable *sampled; /* offsets */
};

struct scope {
    char *const *only;
    const struct arch *arch;
    bool is_checked; /* only execution can show CFI to be wrong */
    uint64_t samples, left_out;
    struct findings *findings;
    GTree *entered; /* "module, start" to struct entered */
};

static void entered_destroy(gpointer data)
{
    struct entered *entered = data;

    g_hash_table_unref(entered->sampled);
    g_free(entered->module);
    g_free(entered->path);
    g_free(entered->function);
    g_free(entered);
}

static gint compare_keys(gconstpointer left, gconstpointer right, gpointer unused)
{
    (void)unused;
    return strcmp(left, right);
}

struct scope *scope_create(char *const *only, const char *command)
{
    struct scope *scope = g_new0(struct scope, 1);

    scope->only = only;
    scope->findings = findings_create(NULL, command);
    scope->entered = g_tree_new_full(compare_keys, NULL, g_free, entered_destroy);
    return scope;
}

void scope_destroy(struct scope *scope)
{
    if (!scope)
        return;
    findings_destroy(scope->findings);
    g_tree_unref(scope->entered);
    g_free(scope);
}

/* A module goes by its name, or by any path that ends in it. A C++ function has colons of its own. */
static bool matches(const char *only, const struct place *place)
{
    size_t length = strcspn(only, ":");
    g_autofree char *module = g_strndup(only, length);
    g_autofree char *name = g_path_get_basename(module);
    g_autofree char *function = place_function(place);

    return g_pattern_match_simple(name, place->module_name) &&
           (!only[length] || g_pattern_match_simple(only + length + 1, function));
}

static bool holds(const struct scope *scope, const struct place *place)
{
    for (char *const *only = scope->only; *only; only++)
        if (matches(*only, place))
            return true;
    return false;
}

bool scope_is_blamed(const struct scope *scope, const struct walk_setting *setting,
                     const struct verdict *verdict)
{
    struct place place = blamed_place(setting, verdict);

    return holds(scope, &place);
}

static void note_sampled(struct scope *scope, const struct arch *arch, const struct place *place)
{
    if (!place->size || place->module->layout.kind != MODULE_ELF)
        return;

    g_autofree char *key = g_strdup_printf("%s %016" PRIx64, place->module->layout.name, place->start);
    struct entered *entered = g_tree_lookup(scope->entered, key);

    if (!entered) {
        entered = g_new(struct entered, 1);
        *entered = (struct entered){arch,
                                    g_strdup(place->module_name),
                                    g_strdup(place->module->layout.path),
                                    place_function(place),
                                    place->start,
                                    place->size,
                                    g_hash_table_new(NULL, NULL)};
        g_tree_insert(scope->entered, g_steal_pointer(&key), entered);
    }
    g_hash_table_add(entered->sampled, GSIZE_TO_POINTER(place->offset));
}

/* Reports the first value that the CFI of the frame before loses by itself. */
static void check_step(struct scope *scope, const struct walk *walk)
{
    const struct walk_setting *setting = walk->setting;
    const struct arch *arch = setting->sample->arch;
    const struct frame *caller = &setting->reference->frames[walk->frame];
    uint64_t of_frame = register_bit(arch_pc(arch)) | register_bit(arch_sp(arch));
    uint64_t saved = caller->kind == FRAME_TRAMPOLINE ? 0 : caller->registers.known & arch_callee_saved(arch);
    struct verdict verdict = {.frame = walk->frame, .blamed_frame = walk->frame - 1};

    for (unsigned number = 0; number < MAX_REGISTERS; number++) {
        const struct value *value = &walk->registers[number];
        bool is_of_frame = of_frame & register_bit(number);
        bool matters = is_of_frame || ((saved & register_bit(number)) && !value->is_undefined);

        if (matters && cause_is_in(value->lost, CFI_CAUSES) && value->lost_at == verdict.blamed_frame &&
            verdict.outcome != OUTCOME_WRONG_FRAME) {
            verdict.outcome = is_of_frame ? OUTCOME_WRONG_FRAME : OUTCOME_WRONG_REGISTER;
            verdict.cause = verdict.reason = value->lost;
        }
    }
    if (verdict.cause)
        findings_add(scope->findings, setting, &verdict);
}

bool scope_add_sample(struct scope *scope, const struct walk_setting *setting)
{
    /* With the reference as its own answer, each step starts from the true registers. */
    struct walk_setting helped = *setting;
    size_t count = MAX(setting->reference->count, 1);
    bool is_inside = false;
    struct walk walk;

    helped.answer = setting->reference;
    walk_start(&walk, &helped);
    for (uint32_t index = 0; index < count; index++) {
        struct place place = blamed_place(setting, &(struct verdict){.blamed_frame = index});

        if (!holds(scope, &place))
            continue;
        is_inside = true;
        if (index == 0)
            note_sampled(scope, setting->sample->arch, &place);
        if (index + 1 == count || !setting->reference_is_true)
            continue;
        walk.setting = &helped;
        while (walk.frame <= index)
            walk_step(&walk);
        walk.setting = setting;
        check_step(scope, &walk);
    }
    scope->arch = setting->sample->arch;
    scope->is_checked = setting->reference_is_true;
    scope->samples += is_inside;
    scope->left_out += !is_inside;
    return is_inside;
}

static bool add_never_ran(json_t *list, const struct entered *entered, GError **error)
{
    g_autoptr(json_t) all =
        disassemble(entered->arch, entered->path, entered->start, entered->start + entered->size, error);
    g_autoptr(json_t) missed = json_array();
    size_t index;
    json_t *instruction;

    json_array_foreach (all, index, instruction) {
        uint64_t offset = g_ascii_strtoull(json_member_text(instruction, "offset"), NULL, 16);

        if (!g_hash_table_contains(entered->sampled, GSIZE_TO_POINTER(offset)))
            json_array_append(missed, instruction);
    }
    json_array_append_new(list, json_pack("{s:o, s:o, s:O}", "module", json_text(entered->module), "symbol",
                                          json_text(entered->function), "instructions", missed));
    return all;
}

json_t *scope_json(const struct scope *scope, const char *input, GError **error)
{
    g_autofree char *only = g_strjoinv(", ", (char **)scope->only);
    g_autoptr(json_t) never_ran = json_array();

    if (!scope->samples) {
        set_error(error, "no sample of %s has a frame in %s; `unwindiff unwind` shows the names", input,
                  only);
        return NULL;
    }
    for (GTreeNode *node = g_tree_node_first(scope->entered); node && scope->is_checked;
         node = g_tree_node_next(node))
        if (!add_never_ran(never_ran, g_tree_node_value(node), error))
            return NULL;
    return json_pack("{s:b, s:o, s:s, s:o, s:I, s:I, s:o, s:O}", "checked", scope->is_checked, "input",
                     json_text(input), "arch", scope->arch->name, "only", json_text(only), "samples",
                     (json_int_t)scope->samples, "left_out", (json_int_t)scope->left_out, "findings",
                     findings_json(scope->findings), "never_ran", never_ran);
}
