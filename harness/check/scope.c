#include "harness/check/scope.h"

#include "harness/check/findings.h"
#include "harness/check/functions.h"
#include "harness/check/judge/row_check.h"
#include "harness/results/results.h"
#include "harness/system/message.h"

struct scope {
    char *const *only;
    const struct arch *arch;
    struct cfi_check *check;
    struct findings *findings;
    struct functions *functions;
};

/* What the frames of one sample have shown. */
struct sample_check {
    bool is_inside, is_wrong;
    const char *unchecked;
};

struct scope *scope_create(char *const *only, struct rows *rows, const char *command)
{
    struct scope *scope = g_new0(struct scope, 1);

    scope->only = only;
    scope->check = part_new(&cfi_check_schema);
    scope->check->samples_checked = scope->check->samples_wrong = optional_of(0);
    scope->check->samples_not_checked = g_ptr_array_new_with_free_func(part_release);
    scope->findings = findings_create(NULL, command);
    scope->functions = functions_create(rows);
    return scope;
}

void scope_destroy(struct scope *scope)
{
    if (!scope)
        return;
    part_release(scope->check);
    findings_destroy(scope->findings);
    functions_destroy(scope->functions);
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
    for (char *const *only = scope->only; only && *only; only++)
        if (matches(*only, place))
            return true;
    return !scope->only;
}

bool scope_is_blamed(const struct scope *scope, const struct walk_setting *setting,
                     const struct verdict *verdict)
{
    struct place place = blamed_place(setting, verdict);

    return holds(scope, &place);
}

static void check_frame(struct scope *scope, const struct walk_setting *setting, struct walk *walk,
                        uint32_t frame, const struct place *place, struct sample_check *found)
{
    if (frame == 0)
        functions_note_sampled(scope->functions, setting, place);
    if (setting->reference->count == 0) {
        found->unchecked = "unknown-stack";
        return;
    }

    struct row_check check = check_row(walk, frame);

    if (check.fault.cause) {
        findings_add(scope->findings, setting, &check.fault);
        found->is_wrong = true;
    } else if (functions_overwrite(scope->functions, setting, place, check.kept)) {
        check.unchecked = "equal-values";
    } else if (functions_error(scope->functions)) {
        check.unchecked = "no-disassembly";
    }
    found->unchecked = found->unchecked ?: check.unchecked;
}

static void count_sample(struct scope *scope, const struct stack *reference, const struct sample_check *found)
{
    scope->check->samples += found->is_inside;
    if (!found->is_inside) {
        scope->check->left_out++;
        scope->check->left_out_in_doubt += !stack_reached_root(reference);
    } else if (found->is_wrong) {
        scope->check->samples_wrong.value++;
    } else if (found->unchecked) {
        pairs_obtain(&scope->check->samples_not_checked, found->unchecked)->count++;
    } else {
        scope->check->samples_checked.value++;
    }
}

bool scope_add_sample(struct scope *scope, const struct walk_setting *setting)
{
    struct walk_setting helped = *setting;
    struct sample_check found = {.unchecked = setting->reference_is_true ? NULL : "no-execution"};
    struct walk walk;

    scope->arch = setting->sample->arch;
    scope->check->checked = setting->reference_is_true;
    helped.answer = setting->reference;
    walk_start(&walk, &helped);
    for (uint32_t frame = 0; frame < MAX(setting->reference->count, 1); frame++) {
        struct place place = blamed_place(setting, &(struct verdict){.blamed_frame = frame});

        if (!holds(scope, &place))
            continue;
        found.is_inside = true;
        if (setting->reference_is_true)
            check_frame(scope, setting, &walk, frame, &place, &found);
    }
    count_sample(scope, setting->reference, &found);
    return found.is_inside;
}

static void ask_audit(const struct scope *scope)
{
    g_autoptr(second_opinion_t) opinion = second_opinion_create();

    list_foreach (struct finding, finding, scope->check->findings) {
        if (finding->cause != CAUSE_BAD_CFI || !finding->module_file)
            continue;
        list_foreach (const struct blamed_address, address, finding->addresses) {
            const struct audit_finding *fault =
                finding->audit ? NULL
                               : second_opinion_fault(opinion, finding->module_path, finding->module_file,
                                                      address->offset - address->is_return);

            if (fault)
                finding->audit = part_hold(fault);
        }
    }
    if (scope->only)
        functions_list_never_ran(scope->functions, opinion, scope->check);
}

struct cfi_check *scope_finish(struct scope *scope, const char *input, GError **error)
{
    g_autofree char *only = scope->only ? g_strjoinv(", ", (char **)scope->only) : g_strdup("all code");

    if (!scope->check->samples) {
        set_error(error, "no sample of %s has a frame in %s; %s", input, only,
                  scope->check->checked && scope->check->left_out_in_doubt
                      ? "execution did not show the outer frames of some, so record from further out"
                      : "`unwindiff unwind` shows the names");
        return NULL;
    }
    if (scope->only && functions_error(scope->functions)) {
        g_propagate_error(error, g_error_copy(functions_error(scope->functions)));
        return NULL;
    }
    scope->check->input = part_text(input);
    scope->check->arch = g_strdup(scope->arch->name);
    scope->check->only = part_text(only);
    scope->check->all_code = !scope->only;
    scope->check->findings = findings_list(scope->findings);
    functions_list_overwrites(scope->functions, scope->check);
    ask_audit(scope);
    return scope->check;
}
