#include "harness/commands/bisect/worktree.h"

#include <sys/wait.h>

#include "harness/commands/bisect/job.h"
#include "harness/system/child.h"
#include "harness/system/folder.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

/* What `git bisect` exits with when only skipped commits are left. */
#define ONLY_SKIPPED_LEFT 2

#define BUILD_LOG "unwindiff-build.log"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The user's hooks are meant for their own checkout. */
static GStrv git_command(const char *folder, const char *const *words)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_strv_builder_add_many(builder, "git", "-C", folder, "-c", "core.hooksPath=/dev/null", NULL);
    g_strv_builder_addv(builder, (const char **)words);
    return g_strv_builder_end(builder);
}

static char *git_output(const char *folder, const char *const *words, GError **error)
{
    g_auto(GStrv) argv = git_command(folder, words);
    char *output = program_output((const char *const *)argv, error);

    return output ? g_strchomp(output) : NULL;
}

static bool git(const char *folder, const char *const *words, GError **error)
{
    g_autofree char *output = git_output(folder, words, error);

    return output;
}

struct worktree *worktree_create(const char *repository, bool keeps_products, GError **error)
{
    g_autofree char *program = tool_find("git", NULL, "git", error);
    g_autofree char *names = program ? git_output(".", WORDS("rev-parse", "--local-env-vars"), error) : NULL;

    if (!names)
        return NULL;
    /* Set by a hook or an alias, GIT_DIR and its like would point every command at the user's checkout. */
    for (char *rest = names; rest;)
        g_unsetenv(strsep(&rest, "\n"));

    g_autofree char *git_folder = git_output(repository, WORDS("rev-parse", "--absolute-git-dir"), error);

    if (!git_folder) {
        g_prefix_error(error, "cannot use %s as a repository: ", repository);
        return NULL;
    }

    g_autofree char *scratch = g_dir_make_tmp("unwindiff-bisect-XXXXXX", error);

    if (!scratch)
        return NULL;

    struct worktree *worktree = g_new0(struct worktree, 1);

    worktree->repository = g_strdup(repository);
    worktree->git_folder = g_steal_pointer(&git_folder);
    worktree->path = g_canonicalize_filename(scratch, NULL);
    worktree->keeps_products = keeps_products;
    return worktree;
}

void worktree_destroy(struct worktree *worktree)
{
    g_autoptr(GError) fault = NULL;

    /* git refuses to remove a worktree with submodules, but forgets one that is gone. */
    if (!worktree->is_kept)
        folder_remove(worktree->path);
    if (worktree->is_added && !worktree->is_kept &&
        !git(worktree->repository, WORDS("worktree", "remove", "--force", "--force", worktree->path), &fault))
        message("%s; run `git worktree prune`", fault->message);
    g_free(worktree->repository);
    g_free(worktree->git_folder);
    g_free(worktree->path);
    g_free(worktree);
}

char *worktree_resolve(const struct worktree *worktree, const char *revision, GError **error)
{
    /* In two steps, because a suffix would become part of the pattern in ":/pattern". */
    g_autofree char *object =
        git_output(worktree->repository, WORDS("rev-parse", "--verify", "--end-of-options", revision), NULL);
    g_autofree char *peeled = g_strconcat(object, "^{commit}", NULL);
    char *commit =
        object ? git_output(worktree->repository, WORDS("rev-parse", "--verify", peeled), NULL) : NULL;

    if (!commit)
        set_error(error, "'%s' is not a commit in %s", revision, worktree->repository);
    return commit;
}

bool worktree_is_ancestor(const struct worktree *worktree, const char *ancestor, const char *descendant)
{
    return git(worktree->repository, WORDS("merge-base", "--is-ancestor", ancestor, descendant), NULL);
}

static char *show(const char *folder, const char *commit, const char *format, GError **error)
{
    g_autofree char *option = g_strconcat("--format=", format, NULL);

    return git_output(folder, WORDS("log", "-1", "--no-color", "--no-show-signature", option, commit, "--"),
                      error);
}

char *worktree_describe_head(const char *folder)
{
    char *description = show(folder, "HEAD", "%h %s", NULL);

    return description ? description : g_strdup("this build");
}

char *worktree_show(const struct worktree *worktree, const char *commit, const char *format, GError **error)
{
    return show(worktree->repository, commit, format, error);
}

bool worktree_check_out(struct worktree *worktree, const char *commit, GError **error)
{
    if (!worktree->is_added) {
        worktree->is_added =
            git(worktree->repository, WORDS("worktree", "add", "--detach", worktree->path, commit), error);
        return worktree->is_added;
    }
    return git(worktree->path, WORDS("checkout", "--force", "--detach", commit), error) &&
           (worktree->keeps_products || git(worktree->path, WORDS("clean", "-fdxq"), error));
}

void worktree_keep(struct worktree *worktree, const char *build_log)
{
    g_autofree char *log_path = g_build_filename(worktree->path, BUILD_LOG, NULL);
    g_autofree char *log = g_strconcat(build_log, "\n", NULL);
    g_autofree char *commit = worktree_describe_head(worktree->path);
    g_autofree char *absolute = g_canonicalize_filename(worktree->repository, NULL);
    g_autofree char *repository = shell_word(absolute), *path = shell_word(worktree->path);
    bool has_log = g_file_set_contents(log_path, log, -1, NULL);

    worktree->is_kept = true;
    message("%s: its failed build is kept in %s%s\n  to remove it: git -C %s worktree remove --force %s",
            commit, worktree->path, has_log ? ", with the output in " BUILD_LOG : "", repository, path);
}

char *worktree_head(const struct worktree *worktree, GError **error)
{
    return git_output(worktree->path, WORDS("rev-parse", "HEAD"), error);
}

bool worktree_bisect_start(struct worktree *worktree, const char *before, const char *after, GError **error)
{
    const char *old_term = "--term-old=" TERM_BEFORE, *new_term = "--term-new=" TERM_AFTER;

    return worktree_check_out(worktree, after, error) &&
           git(worktree->path, WORDS("bisect", "start", old_term, new_term, after, before, "--"), error);
}

bool worktree_bisect_mark(struct worktree *worktree, const char *term, const char *commit, bool *is_stuck,
                          GError **error)
{
    g_auto(GStrv) mark = git_command(worktree->path, WORDS("bisect", term, commit));
    g_auto(job_t) job = {0};

    /* A build that changes or adds files would otherwise stand in the way of git's next checkout. */
    if (!worktree_check_out(worktree, "HEAD", error) || !job_run(&job, (const char *const *)mark, error))
        return false;
    *is_stuck = WIFEXITED(job.status) && WEXITSTATUS(job.status) == ONLY_SKIPPED_LEFT;
    return job.status == 0 || *is_stuck ||
           fail(error, "git bisect stopped without an answer:\n%s", job_last_lines(&job));
}

GStrv worktree_bisect_candidates(const struct worktree *worktree, GError **error)
{
    const char *after = "refs/bisect/" TERM_AFTER, *before = "--glob=refs/bisect/" TERM_BEFORE "-*";
    g_autofree char *commits = git_output(worktree->path, WORDS("rev-list", after, "--not", before), error);

    return commits ? g_strsplit(commits, "\n", -1) : NULL;
}
