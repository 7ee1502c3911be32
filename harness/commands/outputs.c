#include "harness/commands/outputs.h"

#include "harness/results/merge.h"

/* The figures of `bench` have "runs" too, and name their one input beside them. */
const struct output_kind results_output = {
    .name = "a results file", .list = "runs", .absent_member = "input"};
const struct output_kind html_output = {.name = "a page of unwindiff's",
                                        .start = "<!DOCTYPE html>",
                                        .mark = "<meta name=\"generator\" content=\"unwindiff "};
const struct output_kind junit_output = {
    .name = "JUnit XML of unwindiff's", .start = "<?xml", .mark = "<testsuites name=\"unwindiff\""};
const struct output_kind markdown_output = {.name = "a summary of unwindiff's", .start = "## unwindiff: "};

void guard_add_reports(struct guard *guard, const struct report_outputs *outputs)
{
    guard_add_output(guard, outputs->html, &html_output);
    guard_add_output(guard, outputs->junit, &junit_output);
    guard_add_output(guard, outputs->markdown, &markdown_output);
    guard_add_output(guard, outputs->json, &results_output);
}

bool guard_add_results_files(struct guard *guard, char *const *operands, GError **error)
{
    g_autoptr(GPtrArray) paths = results_list_files(operands, error);

    for (guint i = 0; paths && i < paths->len; i++)
        guard_add_input(guard, paths->pdata[i]);
    return paths;
}

bool guard_check_reports(const struct report_outputs *outputs, char *const *inputs, GError **error)
{
    g_auto(guard_t) guard = {0};

    guard_add_unwinders(&guard, inputs);
    guard_add_reports(&guard, outputs);
    return guard_check(&guard, error);
}

bool guard_check_proposal(const char *path, char *const *operands, GError **error)
{
    static const struct output_kind expectations = {.name = "an expectations file", .list = "expectations"};
    g_auto(guard_t) guard = {0};

    guard_add_output(&guard, path, &expectations);
    return guard_add_results_files(&guard, operands, error) && guard_check(&guard, error);
}

bool guard_check_suite(const char *work, GError **error)
{
    static const struct {
        const char *name;
        const struct output_kind *kind;
    } files[] = {{"report.html", &html_output},
                 {"report.xml", &junit_output},
                 {"report.md", &markdown_output},
                 {"results/conformance.json", &results_output}};
    g_auto(guard_t) guard = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(work, files[i].name, NULL);

        if (g_file_test(path, G_FILE_TEST_EXISTS))
            guard_add_output(&guard, path, files[i].kind);
    }
    return guard_check(&guard, error);
}
