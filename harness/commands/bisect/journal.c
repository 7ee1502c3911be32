#include "harness/commands/bisect/journal.h"

#include <unistd.h>

#include "harness/commands/bisect/worktree.h"
#include "harness/system/message.h"

void journal_init(struct journal *journal, const char *git_folder, const char *const *question)
{
    g_autofree char *text = g_strjoinv("\n", (char **)question);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

    journal->path = g_strdup_printf("%s/unwindiff-bisect-%.16s.json", git_folder, digest);
    journal->verdicts = json_object();
}

void journal_clear(struct journal *journal)
{
    g_free(journal->path);
    json_decref(journal->verdicts);
}

bool journal_read(struct journal *journal, GError **error)
{
    if (!g_file_test(journal->path, G_FILE_TEST_EXISTS))
        return true;

    g_autoptr(json_t) verdicts = json_read(journal->path, error);
    bool is_sound = json_is_object(verdicts);
    const char *commit;
    json_t *term;

    json_object_foreach (verdicts, commit, term)
        is_sound &=
            *commit && !commit[strspn(commit, "0123456789abcdef")] &&
            g_strv_contains((const char *[]){TERM_BEFORE, TERM_AFTER, NULL}, json_string_value(term) ?: "");
    if (!verdicts)
        return false;
    if (!is_sound)
        return fail(error, "%s is damaged; leave out --resume to start afresh", journal->path);
    json_object_update(journal->verdicts, verdicts);
    return true;
}

bool journal_add(struct journal *journal, const char *commit, const char *term, GError **error)
{
    json_object_set_new(journal->verdicts, commit, json_string(term));
    return json_write(journal->path, journal->verdicts, error);
}

void journal_discard(struct journal *journal)
{
    if (journal->path)
        unlink(journal->path);
    json_object_clear(journal->verdicts);
}
