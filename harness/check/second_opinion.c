#include "harness/check/second_opinion.h"

#include "harness/audit/findings.h"

struct second_opinion {
    GHashTable *files; /* a path to its struct audited */
};

struct audited {
    struct auditor *auditor; /* NULL if it cannot be audited */
    struct audited_file *file;
};

static void audited_destroy(gpointer data)
{
    struct audited *audited = data;

    part_release(audited->file);
    auditor_destroy(audited->auditor);
    g_free(audited);
}

struct second_opinion *second_opinion_create(void)
{
    struct second_opinion *opinion = g_new(struct second_opinion, 1);

    opinion->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, audited_destroy);
    return opinion;
}

void second_opinion_destroy(struct second_opinion *opinion)
{
    g_hash_table_unref(opinion->files);
    g_free(opinion);
}

static struct audited *audited_of(struct second_opinion *opinion, const char *name, const char *path)
{
    struct audited *audited = g_hash_table_lookup(opinion->files, path);

    if (audited)
        return audited;

    /* A capture has the debug files under the same root. */
    g_autofree char *root =
        g_str_has_suffix(path, name) ? g_strndup(path, strlen(path) - strlen(name)) : NULL;
    bool is_file_at_fault;

    audited = g_new0(struct audited, 1);
    audited->auditor = audit_file(name, path, root && *root ? root : NULL, &is_file_at_fault, NULL);
    g_hash_table_insert(opinion->files, g_strdup(path), audited);
    return audited;
}

const struct audit_finding *second_opinion_fault(struct second_opinion *opinion, const char *name,
                                                 const char *path, uint64_t address)
{
    struct audited *audited = audited_of(opinion, name, path);

    if (!audited->auditor)
        return NULL;
    if (!audited->file)
        audited->file = audit_results(audited->auditor, path, NULL);
    list_foreach (const struct audit_finding, finding, audited->file->findings)
        if (audit_finding_is(finding, AUDIT_REFUTED) && address >= finding->start && address < finding->end)
            return finding;
    return NULL;
}

void second_opinion_sift(struct second_opinion *opinion, const char *name, const char *path,
                         struct unrun_code *code)
{
    const struct auditor *auditor = audited_of(opinion, name, path)->auditor;

    code->audit = auditor ? part_new(&audit_counts_schema) : NULL;
    for (guint i = list_length(code->instructions); i-- > 0;) {
        const struct listed_instruction *instruction = code->instructions->pdata[i];

        if (auditor ? !is_counted(binary_marks_at(auditor->binary, instruction->offset))
                    : g_str_has_prefix(instruction->text, "nop"))
            g_ptr_array_remove_index(code->instructions, i);
        else if (auditor)
            code->audit
                ->counts[verdict_of_standing(audit_standing(auditor, AUDITED_DWARF, instruction->offset))]++;
    }
}
