#include "harness/views/terminal/parts.h"

static void print_never_ran(const struct unrun_code *code)
{
    g_autoptr(GString) verdicts = g_string_new(NULL);
    guint count = list_length(code->instructions);

    for (enum audit_verdict verdict = 0; code->audit && verdict < AUDIT_VERDICT_COUNT; verdict++)
        if (code->audit->counts[verdict])
            g_string_append_printf(verdicts, "%s %" PRIu64 " %s", verdicts->len ? "," : "; by the audit,",
                                   code->audit->counts[verdict], audit_verdict_name(verdict));
    if (count)
        line(NULL, "  %u instruction%s of %s never ran%s", count, count == 1 ? "" : "s", code->symbol,
             verdicts->str);
    else
        line(NULL, "  every instruction of %s ran", code->symbol);
}

static const char *explain_reason(const char *reason)
{
    static const char *const texts[][2] = {
        {"unknown-stack", "execution did not show the caller"},
        {"gdb-frames", "the caller is GDB's, after a distant start: record from further out"},
        {"no-execution", "only execution can show a row to be wrong: use `unwindiff run`"},
        {"dump-limit",
         "the row reads memory that the capture lacks: record with --all-stacks or a larger --stack-size"},
        {"red-zone", "the row reads memory below SP that the capture lacks: record it again"},
        {"outside-body", "the code is a prologue or an epilogue, which EHABI does not describe"},
        {"popped-slot", "the row names a slot below SP, which a signal may overwrite"},
        {"missing-module", "the file is missing"},
        {"jit", "the code is in no file"},
        {"callee-cfi", "the row needs a value that a callee's CFI has lost"},
        {"equal-values",
         "a register with no rule is overwritten, with a value that happened to be the old one"},
        {"no-disassembly", "objdump is missing, or cannot read the file"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (strcmp(texts[i][0], reason) == 0)
            return texts[i][1];
    return "";
}

static void print_unchecked(const struct cfi_check *check)
{
    list_foreach (const struct pair, reason, check->samples_not_checked)
        line(NULL, "  not checked %7" PRIu64 "  %-14s  %s", reason->count, reason->name,
             explain_reason(reason->name));
    list_foreach (const struct overwrite, overwrite, check->overwrites)
        line(NULL, "    %s is overwritten in %s at 0x%" PRIx64 ": %s", overwrite->register_name,
             overwrite->symbol, overwrite->offset, overwrite->text);
    if (check->left_out)
        line(NULL, "  %" PRIu64 " more samples had no frame there", check->left_out);
    if (check->left_out_in_doubt)
        line(NULL, "  %" PRIu64 " of those have outer frames that are not known", check->left_out_in_doubt);
}

void print_cfi(const struct cfi_check *check, bool all_findings)
{
    uint64_t checked = check->samples_checked.value, wrong = check->samples_wrong.value;
    uint64_t unchecked = check->samples - checked - wrong;
    const char *conclusion = unchecked ? "not wholly checked" : "no fault found";

    line(BOLD,
         "CFI of %s: %s on %" PRIu64 " samples (%" PRIu64 " checked and right, %" PRIu64 " wrong, %" PRIu64
         " not checked)",
         check->only, list_length(check->findings) ? "faults found" : conclusion, check->samples, checked,
         wrong, unchecked);
    print_findings(check->findings, all_findings);
    print_unchecked(check);
    list_foreach (const struct unrun_code, code, check->never_ran)
        print_never_ran(code);
    putchar('\n');
}
