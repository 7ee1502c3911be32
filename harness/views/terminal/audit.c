/* An audit on the terminal: the faults of each file, and a summary by file. */
#include "harness/views/terminal/parts.h"
#include "harness/views/terminal/terminal.h"

#define LISTED_IN_ONE_FILE 10
#define LISTED_AMONG_MANY 3
#define MAX_FILES_IN_FULL 20
#define LISTED_DIRECTIVES 8

static void print_listing(const struct audit_finding *finding)
{
    uint64_t listed = 0;

    list_foreach (const struct listed_instruction, instruction, finding->listing) {
        bool is_within = instruction->offset >= finding->start && instruction->offset < finding->end;

        line(NULL, "      %c 0x%" PRIx64 "  %s", is_within ? '>' : ' ', instruction->offset,
             instruction->text);
        listed += is_within;
    }
    if (listed < finding->instructions)
        line(NULL, "      > and %" PRIu64 " more", finding->instructions - listed);
}

void print_mend(const struct audit_finding *finding, int indent, guint room)
{
    for (guint i = 0; i < MIN(list_length(finding->mend), room); i++) {
        const struct listed_instruction *directive = finding->mend->pdata[i];

        line(NULL, "%*s%s before 0x%" PRIx64 ": %s", indent, "", i ? "    " : "Add,", directive->offset,
             directive->text);
    }
    if (list_length(finding->mend) > room)
        line(NULL, "%*s     and more, which --json lists", indent, "");
}

static void print_finding(const struct audit_finding *finding, bool is_in_full)
{
    const char *mark = finding->fails ? "FAIL" : finding->expected || finding->in_baseline ? "known" : "";
    g_autofree char *title = audit_finding_title(finding);

    line(finding->fails ? RED : NULL, "  %-5s %s", mark, title);
    line(NULL, "        %s", finding->sentence ?: "");
    if (finding->source)
        line(NULL, "        %s", finding->source);
    if (is_in_full)
        print_listing(finding);
    print_mend(finding, 8, is_in_full ? LISTED_DIRECTIVES : 1);
}

static bool is_notable(const struct audit_finding *finding)
{
    return finding->fails || audit_finding_is(finding, AUDIT_REFUTED) ||
           g_strcmp0(finding->reason, "overlap") == 0;
}

static void print_faults(const struct audited_file *file, size_t room, bool is_in_full, bool shows_all)
{
    size_t count = 0;

    for (int fails = 1; fails >= 0; fails--) {
        list_foreach (const struct audit_finding, finding, file->findings) {
            if (finding->fails != fails || !(shows_all || is_notable(finding)))
                continue;
            if (!count++)
                line(BOLD, "%s (%s)", file->path, file->arch);
            if (shows_all || count <= room)
                print_finding(finding, is_in_full && is_notable(finding));
        }
    }
    if (!shows_all && count > room)
        line(NULL, "        and %zu more; --all-findings shows them", count - room);
    if (count)
        putchar('\n');
}

static void print_counts(const uint64_t *counts, const char *name, const char *suffix)
{
    line(NULL, "%11" PRIu64 " %9" PRIu64 " %10" PRIu64 " %10" PRIu64 "  %s%s", counts[AUDIT_PROVED],
         counts[AUDIT_REFUTED], counts[AUDIT_UNDECIDED], counts[AUDIT_NO_CFI], name, suffix);
}

static void print_summary(const struct results *results)
{
    uint64_t totals[AUDIT_VERDICT_COUNT] = {0};

    line(BOLD, "%11s %9s %10s %10s  instructions in", "proved", "refuted", "undecided", "no-cfi");
    list_foreach (const struct audited_file, file, results->files) {
        print_counts(file->instructions->counts, file->path, "");
        if (file->sframe_instructions)
            print_counts(file->sframe_instructions->counts, file->path, ", by .sframe");
        for (enum audit_verdict verdict = 0; verdict < AUDIT_VERDICT_COUNT; verdict++)
            totals[verdict] += file->instructions->counts[verdict];
    }

    g_autofree char *all = g_strdup_printf("all %u files", list_length(results->files));

    if (list_length(results->files) > 1)
        print_counts(totals, all, "");
    if (list_length(results->skipped))
        line(NULL, "Skipped, and so not checked: %u", results->skipped->len);
}

static void print_reasons(const struct results *results)
{
    g_autoptr(GPtrArray) reasons = NULL;

    list_foreach (const struct audited_file, file, results->files)
        list_foreach (const struct audit_finding, finding, file->findings)
            if (finding->reason)
                pairs_obtain(&reasons, finding->reason)->count += finding->instructions;

    g_autoptr(GString) text = g_string_new(NULL);

    list_foreach (const struct pair, reason, reasons)
        g_string_append_printf(text, "%s %" PRIu64 " %s", reason_index ? "," : "", reason->count,
                               reason->name);
    if (reasons)
        line(NULL, "Undecided:%s", text->str);
}

static void print_changes(const struct audited_file *file)
{
    const struct audit_witness *against = file->against;

    if (against)
        line(NULL,
             "In %s, execution checked %" PRIu64 " proved instructions, %" PRIu64 " refuted (%" PRIu64
             " were wrong) and %" PRIu64 " undecided (%" PRIu64 " were wrong): %s.",
             file->path, against->proved, against->refuted, against->refuted_and_wrong, against->undecided,
             against->undecided_and_wrong,
             list_length(against->contradictions) ? "it contradicts the audit" : "no contradiction");
    if (against && against->not_called)
        line(NULL,
             "  %" PRIu64 " more were wrong in frames that no call made, which the audit cannot foresee.",
             against->not_called);
    list_foreach (const struct audit_finding, finding, file->fixed)
        line(GREEN, "Newly fixed: %s in %s  [%s]", finding->symbol, file->path, finding->id);
}

void audits_print_failures(const struct results *results)
{
    list_foreach (const struct audited_file, file, results->files) {
        list_foreach (const struct audit_finding, finding, file->findings) {
            g_autofree char *title = finding->fails ? audit_finding_title(finding) : NULL;

            if (title)
                line(RED, "FAIL  %s: %s", file->path, title);
        }
    }
}

void audits_print(const struct results *results, bool all_findings)
{
    guint count = list_length(results->files);

    list_foreach (const struct audited_file, file, results->files)
        print_faults(file, count == 1 ? LISTED_IN_ONE_FILE : LISTED_AMONG_MANY, count <= MAX_FILES_IN_FULL,
                     all_findings);
    print_summary(results);
    print_reasons(results);
    list_foreach (const struct audited_file, file, results->files)
        print_changes(file);
    results_print_conclusion(results);
}
