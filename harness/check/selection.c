#include "harness/check/selection.h"

#include "harness/system/message.h"

/* All that one unwinder has declined. */
struct decline {
    char *unwinder;
    char *reason; /* the first that it gave */
    bool is_requested;
    uint64_t architectures, inputs;
};

static void decline_destroy(gpointer data)
{
    struct decline *decline = data;

    g_free(decline->unwinder);
    g_free(decline->reason);
    g_free(decline);
}

void selection_clear(struct selection *selection)
{
    g_clear_pointer(&selection->declines, g_ptr_array_unref);
}

static uint64_t bit_of(const struct arch *arch)
{
    return UINT64_C(1) << arch_index(arch);
}

char *architectures_describe(uint64_t set)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < arch_count(); i++)
        if (set & bit_of(arch_at(i)))
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", arch_at(i)->name);
    return g_string_free(text, FALSE);
}

bool selection_name(struct selection *selection, char *const *lists, GError **error)
{
    g_autofree char *known = architectures_describe(UINT64_MAX);

    for (; lists && *lists; lists++) {
        g_auto(GStrv) names = g_strsplit(*lists, ",", -1);

        if (!*names)
            return fail(error, "--arch is empty; choose from %s", known);
        for (char **name = names; *name; name++) {
            const struct arch *arch = arch_by_name(g_strstrip(*name));

            if (!arch)
                return fail(error, "there is no architecture '%s'; --arch takes %s", *name, known);
            selection->named |= bit_of(arch);
        }
    }
    return true;
}

bool selection_allows(const struct selection *selection, const struct arch *arch)
{
    return !selection->named || selection->named & bit_of(arch);
}

static struct decline *decline_of(struct selection *selection, const char *unwinder, const char *reason)
{
    list_foreach (struct decline, known, selection->declines)
        if (strcmp(known->unwinder, unwinder) == 0)
            return known;

    struct decline *decline = g_new0(struct decline, 1);

    decline->unwinder = part_text(unwinder);
    decline->reason = part_text(reason);
    if (!selection->declines)
        selection->declines = g_ptr_array_new_with_free_func(decline_destroy);
    g_ptr_array_add(selection->declines, decline);
    return decline;
}

bool selection_consider(struct selection *selection, struct checker *checker, const struct arch *arch,
                        bool *is_judged, GError **error)
{
    bool is_requested = checker->options.unwinders;
    guint declining = 0;

    *is_judged = selection_allows(selection, arch);
    selection->unnamed_inputs += !*is_judged;
    if (!*is_judged || selection->on_decline == DECLINE_IS_JUDGED)
        return true;
    list_foreach (struct checked_subject, checked, checker->subjects) {
        const struct subject_traits *traits = subject_describe(checked->subject, arch, error);

        if (!traits)
            return false;
        if (!traits->description.unsupported)
            continue;
        if (selection->named && is_requested)
            return fail(error, "%s declines %s, which --arch names: %s", checked->subject->name, arch->name,
                        traits->description.unsupported);

        struct decline *decline =
            decline_of(selection, checked->subject->name, traits->description.unsupported);

        decline->is_requested = is_requested;
        decline->architectures |= bit_of(arch);
        decline->inputs++;
        declining++;
    }
    *is_judged =
        selection->on_decline == DECLINE_SKIPS_INPUT ? !declining : declining < checker->subjects->len;
    return true;
}

bool selection_keeps_run(const struct selection *selection, const struct run *run)
{
    return !run->unsupported || selection->on_decline == DECLINE_IS_JUDGED;
}

static bool has_run_of(const struct results *results, const char *unwinder)
{
    list_foreach (const struct run, run, results->runs)
        if (strcmp(run->unwinder, unwinder) == 0)
            return true;
    return false;
}

bool selection_check_remainder(const struct selection *selection, const struct results *results,
                               GError **error)
{
    uint64_t absent = selection->named;

    list_foreach (const struct decline, decline, selection->declines) {
        g_autofree char *names = architectures_describe(decline->architectures);

        if (decline->is_requested && !has_run_of(results, decline->unwinder))
            return fail(error, "nothing is left to judge %s on, since it declines %s: %s", decline->unwinder,
                        names, decline->reason);
    }
    list_foreach (const struct run, run, results->runs)
        absent &= ~bit_of(arch_by_name(run->arch));

    g_autofree char *names = architectures_describe(absent);

    if (absent)
        return fail(error, "--arch names %s, but no such sample was judged", names);
    return list_length(results->runs) || fail(error, "every unwinder declines every input");
}

void selection_add_warnings(const struct selection *selection, struct results *results)
{
    if (selection->unnamed_inputs)
        texts_add(&results->warnings, "--arch leaves out %" PRIu64 " input%s", selection->unnamed_inputs,
                  selection->unnamed_inputs == 1 ? "" : "s");
    for (guint i = 0, count = list_length(selection->declines); i < count; i++) {
        const struct decline *decline = selection->declines->pdata[i];
        const struct decline *next = selection->declines->pdata[MIN(i + 1, count - 1)];
        /* Two builds of one unwinder mostly decline the same. */
        bool is_shared = next != decline && next->architectures == decline->architectures;
        g_autofree char *names = architectures_describe(decline->architectures);
        g_autofree char *who = is_shared
                                   ? g_strdup_printf("%s and %s decline", decline->unwinder, next->unwinder)
                                   : g_strdup_printf("%s declines", decline->unwinder);

        texts_add(&results->warnings, "skipped %" PRIu64 " input%s of %s, which %s (%s)", decline->inputs,
                  decline->inputs == 1 ? "" : "s", names, who, decline->reason);
        i += is_shared;
    }
}
