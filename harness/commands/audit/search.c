#include "harness/commands/audit/search.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define PROGRESS_MICROSECONDS 100000

static void job_destroy(gpointer data)
{
    struct audit_job *job = data;

    part_release(job->file);
    auditor_destroy(job->auditor);
    g_clear_error(&job->error);
    g_free(job->path);
    g_free(job);
}

/* Most of a system's files are not ELF, and are not worth a thread's turn. One that cannot be read goes on.
 */
static bool is_other_kind(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    char magic[SELFMAG] = "";
    bool is_other =
        descriptor >= 0 && read(descriptor, magic, SELFMAG) >= 0 && memcmp(magic, ELFMAG, SELFMAG) != 0;

    if (descriptor >= 0)
        close(descriptor);
    return is_other;
}

static struct audit_job *add_job(GPtrArray *jobs, const char *path)
{
    struct audit_job *job = g_new0(struct audit_job, 1);

    job->path = g_strdup(path);
    g_ptr_array_add(jobs, job);
    return job;
}

/* `seen` maps a device and an inode to their job. A file goes by its own name rather than by a link's. */
static void add_file(GPtrArray *jobs, GHashTable *seen, const FTSENT *entry)
{
    bool is_in_folder = entry->fts_level > FTS_ROOTLEVEL;
    struct stat status;

    if (stat(entry->fts_path, &status) != 0 || (is_in_folder && !S_ISREG(status.st_mode)))
        return;

    g_autofree char *identity =
        g_strdup_printf("%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    struct audit_job *job = g_hash_table_lookup(seen, identity);

    if (job && entry->fts_info == FTS_F && g_file_test(job->path, G_FILE_TEST_IS_SYMLINK)) {
        g_free(job->path);
        job->path = g_strdup(entry->fts_path);
    } else if (!job) {
        job = add_job(jobs, entry->fts_path);
        job->size = status.st_size;
        job->is_other_kind = job->is_file_at_fault = is_in_folder && is_other_kind(job->path);
        if (job->is_other_kind)
            set_error(&job->error, "%s is not an ELF file", job->path);
        g_hash_table_insert(seen, g_steal_pointer(&identity), job);
    }
}

static int compare_names(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static bool add_operand(GPtrArray *jobs, GHashTable *seen, char *operand, GError **error)
{
    FTS *tree =
        access(operand, F_OK) == 0
            ? fts_open((char *[]){operand, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names)
            : NULL;

    if (!tree)
        return fail_errno(error, "cannot open %s", operand);
    for (const FTSENT *entry; interrupt_check(NULL) && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS) {
            struct audit_job *job = add_job(jobs, entry->fts_path);

            job->is_file_at_fault = true;
            set_error(&job->error, "cannot read %s: %s", job->path, g_strerror(entry->fts_errno));
        } else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP && entry->fts_info != FTS_DC) {
            add_file(jobs, seen, entry);
        }
        if (progress_due())
            progress_show("found %u files", jobs->len);
    }
    fts_close(tree);
    return interrupt_check(error);
}

GPtrArray *audit_find_files(char *const *operands, GError **error)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(job_destroy);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (; *operands; operands++)
        if (!add_operand(jobs, seen, *operands, error))
            return NULL;
    return g_steal_pointer(&jobs);
}

struct team {
    const struct audit_search *search;
    GAsyncQueue *finished;
};

static void run_job(gpointer data, gpointer team_data)
{
    const struct team *team = team_data;
    struct audit_job *job = data;
    g_autofree char *name = g_canonicalize_filename(job->path, NULL);

    if (interrupt_check(&job->error))
        job->auditor = audit_file(name, job->path, NULL, &job->is_file_at_fault, &job->error);
    if (job->auditor)
        job->file = audit_results(job->auditor, job->path, team->search->functions);
    if (!team->search->keeps_auditors)
        g_clear_pointer(&job->auditor, auditor_destroy);
    g_async_queue_push(team->finished, job);
}

static gint compare_sizes(gconstpointer left, gconstpointer right)
{
    uint64_t left_size = (*(struct audit_job *const *)left)->size,
             right_size = (*(struct audit_job *const *)right)->size;

    return (left_size < right_size) - (left_size > right_size);
}

bool audit_run_jobs(const struct audit_search *search, const GPtrArray *jobs, GError **error)
{
    g_autoptr(GAsyncQueue) finished = g_async_queue_new();
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    struct team team = {search, finished};
    uint64_t total = 0, done = 0;

    list_foreach (struct audit_job, job, jobs) {
        if (!job->error)
            g_ptr_array_add(waiting, job);
        total += job->error ? 0 : job->size;
    }

    GThreadPool *pool =
        g_thread_pool_new(run_job, &team, CLAMP(waiting->len, 1, search->thread_count), TRUE, error);

    if (!pool)
        return false;
    /* The largest first, so that no core is left to finish one alone. */
    g_ptr_array_sort(waiting, compare_sizes);
    list_foreach (struct audit_job, job, waiting)
        g_thread_pool_push(pool, job, NULL);
    for (guint count = 0; count < waiting->len;) {
        const struct audit_job *job = g_async_queue_timeout_pop(finished, PROGRESS_MICROSECONDS);

        count += job != NULL;
        done += job ? job->size : 0;
        if (progress_due())
            progress_show("audited %u of %u files, %" PRIu64 "%% of their bytes", count, waiting->len,
                          100 * done / MAX(total, 1));
    }
    g_thread_pool_free(pool, FALSE, TRUE);
    progress_clear();
    list_foreach (const struct audit_job, job, jobs)
        if (job->error && !job->is_file_at_fault)
            return fail(error, "%s", job->error->message);
    return true;
}
