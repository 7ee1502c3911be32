#include "harness/results/features.h"

#include <glib.h>

/* By rank. A name that ends with a colon takes a value, which replaces the * of its clause. */
static const struct {
    const char *name, *clause;
} kinds[] = {
    {FEATURE_LEFT_OUT, "the CFI is in .debug_frame, which this build does not read"},
    {"past-the-sample", "the step needs something that the sample lacks"},
    {"caller-at-zero", "the caller's pc is 0"},
    {"unreadable", "the CFI is in a form that the system's libdw cannot read"},
    {"remapped", "another file was mapped at the pc before"},
    {"mini-debug-file", "the CFI is in .gnu_debugdata"},
    {"debug-file", "the CFI is in a separate debug file"},
    {"compressed", "the CFI's section is compressed"},
    {"no-section-header", ".eh_frame has no section header"},
    {"skewed-segment", "the code's segment lies elsewhere in memory than in the file"},
    {"dwarf64", "the CFI is in 64-bit DWARF"},
    {"debug-frame", "the CFI is in .debug_frame"},
    {"table:", "the table is *"},
    {"signed-return", "the return address is signed"},
    {"met-both-ways", "the pc is met both as an exact pc and as a return address"},
    {"above-plt-stub", "the call goes through a PLT stub"},
    {"plt-stub", "the pc is in a PLT stub"},
    {"interrupted", "a signal has interrupted the frame"},
    {"trampoline", "the frame is a signal trampoline"},
    {"signal-row", "the CFI marks a signal frame"},
    {"root", "the frame is the last"},
    {"sp-rule", "the row has a rule for SP"},
    {"long-return-column", "the CIE's return address column takes several bytes"},
    {"other-return-column", "the CIE names an unusual return address column"},
    {"nested-states", "remembered states are nested"},
    {"backward-branch", "an expression branches backwards"},
    {"reads-restored", "a rule reads a register that the same row restores"},
    {"needs:frame-pointer", "the step needs the frame pointer"},
    {"needs:callee-saved", "the step needs a callee-saved register"},
    {"needs:scratch", "the step needs a scratch register"},
    {"needs:extra", "the step needs an extra value, such as the vector length"},
    {"needs:", "the step needs *"},
    {"unsampled-register:", "the CFI has * for a register that perf does not sample"},
    {"opcode:", "the CFI up to the row has *"},
    {"personality:", "the personality is encoded with *"},
    {"address:", "the FDE's address is encoded with *"},
    {"augmentation:", "the CIE's augmentation has *"},
    {"cie-version:", "the CIE has version *"},
    {"depends-on:same_value", "the step needs a register that no callee has saved"},
    {"depends-on:", "the step depends on a rule of the form *"},
    {"return-address:", "the return address has a rule of the form *"},
    {"rule:", "the row has a rule of the form *"},
    {"cfa-expression", "the CFA is an expression"},
    {"signed-constant", "an expression has a signed constant"},
    {"signed-arithmetic", "an expression takes a value as signed"},
    {"operation:", "an expression has *"},
    {"frame-pointer-rule", "the row restores the frame pointer"},
    {"no-row", "no CFI covers the pc"},
    {"above-no-row", "no CFI covers the callee"},
    {"first-instruction", "the pc is the first of its FDE"},
    {"row-boundary", "the row changes at the pc"},
    {"zero-frame-pointer", "the frame pointer is 0"},
    {"caller-zero-frame-pointer", "the caller's frame pointer is 0"},
    {"same-sp", "the caller has the same SP"},
    {"lower-sp", "the caller has a lower SP"},
    {"code-alignment", "the code alignment factor is not 1"},
    {"unsorted", "the FDE is out of address order"},
    {"load-bias", "the file is not loaded at its own addresses"},
    {"caller", "the pc is a return address"},
    {"innermost", "the frame is the innermost"},
};

unsigned feature_rank(const char *feature)
{
    unsigned rank = 0;

    for (; rank < G_N_ELEMENTS(kinds); rank++) {
        const char *name = kinds[rank].name;

        if (g_str_has_suffix(name, ":") ? g_str_has_prefix(feature, name) : g_str_equal(feature, name))
            break;
    }
    return rank;
}

bool feature_is_known(const char *feature)
{
    return feature_rank(feature) < G_N_ELEMENTS(kinds) && !g_str_has_suffix(feature, ":");
}

char *feature_describe(const char *feature)
{
    /* The results of a later release may have others. */
    if (!feature_is_known(feature))
        return g_strconcat("the step has ", feature, NULL);

    unsigned rank = feature_rank(feature);
    GString *clause = g_string_new(kinds[rank].clause);

    g_string_replace(clause, "*", feature + strlen(kinds[rank].name), 1);
    return g_string_free(clause, FALSE);
}
