#include "harness/system/guard.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/system/message.h"
#include "harness/system/path.h"
#include "harness/system/text.h"

struct output {
    char *path;
    const struct output_kind *kind;
};

static void output_free(gpointer data)
{
    struct output *output = data;

    g_free(output->path);
    g_free(output);
}

void guard_clear(struct guard *guard)
{
    g_slist_free_full(guard->inputs, g_free);
    g_slist_free_full(guard->outputs, output_free);
}

void guard_add_input(struct guard *guard, const char *path)
{
    if (path)
        guard->inputs = g_slist_prepend(guard->inputs, g_strdup(strcmp(path, "-") ? path : "/dev/stdin"));
}

void guard_add_inputs(struct guard *guard, char *const *paths)
{
    for (; paths && *paths; paths++)
        guard_add_input(guard, *paths);
}

void guard_add_unwinders(struct guard *guard, char *const *specs)
{
    for (; specs && *specs; specs++) {
        const char *after_name = *specs + strcspn(*specs, "=/");
        const char *path = *after_name == '=' ? after_name + 1 : *specs;

        /* A bare word, such as libdw, is more likely a name than a path. */
        if (strchr(path, '/') || g_file_test(path, G_FILE_TEST_IS_REGULAR))
            guard_add_input(guard, path);
    }
}

void guard_add_output(struct guard *guard, const char *path, const struct output_kind *kind)
{
    struct output output = {g_strdup(path), kind};

    if (path)
        guard->outputs = g_slist_append(guard->outputs, g_memdup2(&output, sizeof output));
}

static bool is_standard_output(const struct output *output)
{
    return !output->kind->check_folder && strcmp(output->path, "-") == 0;
}

static bool check_against_input(const struct output *output, const char *input, GError **error)
{
    g_autofree char *output_place = path_resolve(output->path);
    g_autofree char *input_place = path_resolve(input);
    bool is_stored = g_file_test(input, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR);
    bool is_inside = output->kind->check_folder && path_below(input_place, output_place);

    if (is_stored && (is_inside || path_is_same_file(output->path, input)))
        return fail(error, "%s would replace the input %s; choose another name", output->path, input);
    return true;
}

static bool is_part_of(const struct output *output, const struct output *whole)
{
    g_autofree char *place = path_resolve(output->path);
    g_autofree char *whole_place = path_resolve(whole->path);
    const char *below = path_below(place, whole_place);
    g_autofree char *name = below ? g_strndup(below, strcspn(below, "/")) : NULL;

    return name && (!*name || (whole->kind->parts && g_strv_contains(whole->kind->parts, name)));
}

static bool collide(const struct output *one, const struct output *other)
{
    if (is_standard_output(one) || is_standard_output(other))
        return is_standard_output(one) && is_standard_output(other);
    return !path_is_stream(one->path) && (is_part_of(one, other) || is_part_of(other, one));
}

static bool is_json_of_kind(const char *path, const struct output_kind *kind)
{
    FILE *file = fopen(path, "re");
    /* Read as a stream, so that a large file of another format is refused at its first bytes. */
    g_autoptr(json_t) value = file ? json_loadf(file, 0, NULL) : NULL;

    if (file)
        fclose(file);
    return json_is_integer(json_object_get(value, "version")) &&
           json_is_array(json_object_get(value, kind->list)) &&
           (!kind->member || json_object_get(value, kind->member)) &&
           (!kind->absent_member || !json_object_get(value, kind->absent_member));
}

static bool is_of_kind(const char *path, const struct output_kind *kind)
{
    if (kind->list)
        return is_json_of_kind(path, kind);

    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    const char *bytes = file ? g_mapped_file_get_contents(file) : NULL;
    const char *start = kind->start ?: "";
    size_t size = file ? g_mapped_file_get_length(file) : 0;

    return bytes && size >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0 &&
           (!kind->mark || memmem(bytes, size, kind->mark, strlen(kind->mark)));
}

static bool check_file(const char *path, const struct output_kind *kind, GError **error)
{
    g_autofree char *place = path_resolve(path);
    g_autofree char *folder = g_path_get_dirname(place);
    struct stat status;

    if (!*path || g_str_has_suffix(path, "/"))
        return fail(error, "cannot write '%s': that is not the name of a file", path);
    if (path_is_stream(path))
        return true;

    bool exists = stat(path, &status) == 0;

    if ((!exists && errno != ENOENT) || access(folder, W_OK | X_OK) != 0)
        return fail_errno(error, "cannot write %s", path);
    if (exists && !(S_ISREG(status.st_mode) && (status.st_size == 0 || is_of_kind(path, kind))))
        return fail(error, "%s exists and is not %s; remove it, or choose another name", path, kind->name);
    return true;
}

static bool check_output(const struct guard *guard, const struct output *output, GError **error)
{
    if (is_standard_output(output))
        return true;
    for (const GSList *input = guard->inputs; input; input = input->next)
        if (!check_against_input(output, input->data, error))
            return false;
    return output->kind->check_folder ? output->kind->check_folder(output->path, error)
                                      : check_file(output->path, output->kind, error);
}

bool guard_check(const struct guard *guard, GError **error)
{
    for (const GSList *item = guard->outputs; item; item = item->next) {
        const struct output *output = item->data;

        for (const GSList *later = item->next; later; later = later->next)
            if (collide(output, later->data))
                return fail(error, "two outputs would both be written to '%s'", output->path);
        if (!check_output(guard, output, error))
            return false;
    }
    return true;
}
