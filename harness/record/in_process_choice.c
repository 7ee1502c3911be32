#include "harness/record/in_process_choice.h"

#include "harness/catalog/catalog.h"
#include "harness/system/child.h"
#include "harness/system/message.h"
#include "unwinders/in-process/exchange.h"

#define FUNCTION "unwindiff_backtrace"

char *in_process_supplied_path(const struct arch *arch, const char *name)
{
    g_autofree char *relative = g_strdup_printf("libexec/unwindiff/in-process/%s/%s.so", arch->name, name);

    return installed_path(relative);
}

static void clear_choice(gpointer data)
{
    struct in_process_choice *choice = data;

    g_free(choice->name);
    g_free(choice->path);
}

static bool check_library(const char *path, const struct program *program, GError **error)
{
    struct image *image = image_open(path, NULL, error);

    if (!image)
        return false;

    const struct arch *arch = arch_by_elf(image->file->machine, image->file->word_size);
    bool has_function = image_has_function(image, FUNCTION);

    image_close(image);
    if (arch != program->arch)
        return fail(error, "%s is built for %s, but %s is for %s", path,
                    arch ? arch->name : "an unknown architecture", program->argv[0], program->arch->name);
    return has_function || fail(error, "%s does not define " FUNCTION "(); see docs/in-process.md", path);
}

static bool choose(const char *spec, const struct program *program, struct in_process_choice *choice,
                   GError **error)
{
    if (catalog_has(spec, CATALOG_IN_PROCESS)) {
        choice->name = g_strdup(spec);
        choice->path = in_process_supplied_path(program->arch, spec);
        if (!g_file_test(choice->path, G_FILE_TEST_EXISTS))
            g_clear_pointer(&choice->path, g_free);
        return true;
    }

    size_t length = strcspn(spec, "=/");
    const char *path = spec[length] == '=' ? spec + length + 1 : spec;

    if (path == spec && !strchr(spec, '/') && !strstr(spec, ".so")) {
        g_autofree char *names = catalog_list(CATALOG_IN_PROCESS);

        return fail(error, "--in-process takes %s or [NAME=]PATH.so, not '%s'", names, spec);
    }
    choice->name = path == spec ? g_path_get_basename(path) : g_strndup(spec, length);
    if (path == spec && g_str_has_suffix(choice->name, ".so"))
        choice->name[strlen(choice->name) - strlen(".so")] = '\0';
    choice->path = g_canonicalize_filename(path, NULL);
    if (!choice->name[0] || catalog_has(choice->name, CATALOG_ADAPTER | CATALOG_SPECIAL))
        return fail(error, "'%s' cannot name an in-process unwinder; give it a name of its own, as NAME=%s",
                    choice->name, path);
    return check_library(choice->path, program, error);
}

static bool choose_all(char *const *specs, const struct program *program, GArray *choices, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

    if (!arch_toolchain(program->arch)->has_in_process_agent)
        return fail(error, "--in-process is not supported on %s", program->arch->name);
    if (!program->image->interpreter)
        return fail(error, "--in-process needs a dynamically linked program, and %s is static",
                    program->argv[0]);
    if (choices->len > MAX_IN_PROCESS_UNWINDERS)
        return fail(error, "--in-process can be given at most %d times", MAX_IN_PROCESS_UNWINDERS);
    for (guint i = 0; i < choices->len; i++) {
        struct in_process_choice *choice = &g_array_index(choices, struct in_process_choice, i);

        if (!choose(specs[i], program, choice, error))
            return false;
        if (!g_hash_table_add(names, choice->name))
            return fail(error, "two in-process unwinders are called %s; tell them apart with NAME=PATH",
                        choice->name);
    }
    return true;
}

GArray *in_process_choose(char *const *specs, const struct program *program, GError **error)
{
    g_autoptr(GArray) choices = g_array_new(FALSE, TRUE, sizeof(struct in_process_choice));

    g_array_set_clear_func(choices, clear_choice);
    g_array_set_size(choices, g_strv_length((char **)specs));
    return choose_all(specs, program, choices, error) ? g_steal_pointer(&choices) : NULL;
}
