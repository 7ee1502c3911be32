#include "harness/results/audits.h"

/* The "unwinder" of the expectations that are about audits. */
#define AUDIT_NAME "audit"

const char *audit_verdict_name(enum audit_verdict verdict)
{
    static const char *const names[] = {"proved", "refuted", "undecided", "no-cfi"};

    return names[verdict];
}

char *audit_finding_title(const struct audit_finding *finding)
{
    return g_strdup_printf("%s%s in %s, 0x%" PRIx64 " to 0x%" PRIx64 " (%" PRIu64 " instruction%s)  [%s]",
                           finding->reason ?: finding->verdict,
                           g_strcmp0(finding->table, "sframe") == 0 ? " by .sframe" : "", finding->symbol,
                           finding->start, finding->end, finding->instructions,
                           finding->instructions == 1 ? "" : "s", finding->id);
}

/* Only what can fail is compared. */
static enum cause cause_of(const struct audit_finding *finding)
{
    if (audit_finding_is(finding, AUDIT_REFUTED) || g_strcmp0(finding->reason, "overlap") == 0)
        return CAUSE_BAD_CFI;
    return audit_finding_is(finding, AUDIT_NO_CFI) ? CAUSE_NO_CFI : CAUSE_NONE;
}

static GHashTable *gather_ids(const struct results *results)
{
    GHashTable *ids = g_hash_table_new(g_str_hash, g_str_equal);

    list_foreach (const struct audited_file, file, results->files)
        list_foreach (struct audit_finding, finding, file->findings)
            g_hash_table_add(ids, finding->id);
    return ids;
}

char *audited_module(const char *path)
{
    char *module = g_path_get_basename(path), *suffix = strstr(module, ".so.");

    if (suffix)
        suffix[strlen(".so")] = 0;
    return module;
}

static char *identify_file(const struct audited_file *file)
{
    g_autofree char *module = audited_module(file->path);

    return g_strjoin("\n", file->arch, module, NULL);
}

void audits_compare(const struct results *old, struct results *new)
{
    g_autoptr(GHashTable) old_ids = gather_ids(old), new_ids = gather_ids(new);
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    list_foreach (struct audited_file, file, new->files) {
        g_hash_table_insert(files, identify_file(file), file);
        list_foreach (struct audit_finding, finding, file->findings)
            finding->in_baseline = g_hash_table_contains(old_ids, finding->id);
    }
    list_foreach (const struct audited_file, old_file, old->files) {
        g_autofree char *identity = identify_file(old_file);
        struct audited_file *file = g_hash_table_lookup(files, identity);

        list_foreach (const struct audit_finding, finding, old_file->findings)
            if (file && audit_finding_is(finding, AUDIT_REFUTED) &&
                !g_hash_table_contains(new_ids, finding->id))
                parts_add(&file->fixed, finding);
    }
}

/* The outcome is the one that an unwinder would have if it trusted the table. */
static struct finding as_finding(const struct audit_finding *finding, char *module)
{
    bool is_of_frame =
        !finding->register_name ||
        g_strv_contains((const char *[]){"cfa", "ra", "ra_sign_state", NULL}, finding->register_name);

    return (struct finding){.id = finding->id,
                            .cause = cause_of(finding),
                            .outcome = cause_of(finding) == CAUSE_NO_CFI ? OUTCOME_SHORT
                                       : is_of_frame                     ? OUTCOME_WRONG_FRAME
                                                                         : OUTCOME_WRONG_REGISTER,
                            .module = module,
                            .symbol = finding->symbol,
                            .registers = finding->registers};
}

static void apply_expectation(struct expectation *expectation, const struct audited_file *file)
{
    g_autofree char *module = g_path_get_basename(file->path);
    struct run run = {.input = file->path,
                      .target = module,
                      .arch = file->arch,
                      .unwinder = AUDIT_NAME,
                      .unwinder_version = UNWINDIFF_VERSION};

    if (!expectation_applies(expectation, &run))
        return;
    expectation->applied = true;
    list_foreach (struct audit_finding, finding, file->findings) {
        struct finding plain = as_finding(finding, module);

        if (!plain.cause || !expectation_matches(expectation, &plain))
            continue;
        expectation->matched_samples += finding->instructions;
        g_free(finding->expected);
        finding->expected = g_strdup(expectation->reason);
    }
}

bool audits_apply_policy(struct results *results, const GPtrArray *expectations, unsigned failing_causes)
{
    bool passed = true;

    list_foreach (const struct audited_file, file, results->files) {
        list_foreach (struct audit_finding, finding, file->findings)
            g_clear_pointer(&finding->expected, g_free);
        list_foreach (struct expectation, expectation, expectations)
            apply_expectation(expectation, file);
        list_foreach (struct audit_finding, finding, file->findings) {
            finding->fails = (audit_finding_is(finding, AUDIT_REFUTED) ||
                              cause_is_in(cause_of(finding), failing_causes & CFI_CAUSES)) &&
                             !finding->expected && !finding->in_baseline;
            passed &= !finding->fails;
        }
        for (guint i = 0; file->against && i < list_length(file->against->contradictions); i++)
            texts_add(&results->problems, "%s: %s", file->path,
                      (char *)file->against->contradictions->pdata[i]);
    }
    return passed;
}

json_t *audit_propose(const struct audited_file *file, const struct audit_finding *finding)
{
    g_autofree char *module = audited_module(file->path);
    g_autofree char *pattern = g_strconcat(module, g_str_has_suffix(module, ".so") ? "*" : "", NULL);

    return json_pack("{s:s, s:s, s:s, s:s, s:s*, s:s, s:s}", "unwinder", AUDIT_NAME, "arch", file->arch,
                     "cause", cause_name(cause_of(finding)), "module", pattern, "symbol",
                     g_str_has_prefix(finding->symbol, "0x") ? NULL : finding->symbol, "id", finding->id,
                     "reason", "");
}
