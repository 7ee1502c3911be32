/* The options of `check`, in groups that other commands share. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_CHECK_H
#define UNWINDIFF_HARNESS_COMMANDS_CHECK_H

#include "harness/check/check.h"
#include "harness/results/policy.h"
#include "harness/system/guard.h"
#include "harness/views/stacks/names.h"

/* As the user gave them. Start from all zeroes: `g_auto(check_arguments_t) arguments = {0};` */
struct check_arguments {
    /* Who is asked. */
    char **unwinders;
    char *symfs, *reference;
    /* What fails. */
    char **expect, **fail_on;
    char *min_complete;
    gboolean strict_cfi, whole_corpus, allow_new_versions;
    /* The rest. */
    char **only, **architectures;
    char *ask_gdb, *baseline, *json, *html;
    gboolean all_findings;
    struct name_options names;
    /* What check_prepare() makes of them. */
    struct check_options options;
    struct selection selection;
    struct policy policy;
    struct results *old_results;
};

void check_arguments_clear(struct check_arguments *arguments);

typedef struct check_arguments check_arguments_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(check_arguments_t, check_arguments_clear)

/* The tables that fill the three groups. The caller frees each with g_free(). */
GOptionEntry *checker_option_entries(struct check_arguments *arguments);
GOptionEntry *policy_option_entries(struct check_arguments *arguments);
GOptionEntry *check_option_entries(struct check_arguments *arguments);

/* Checks the arguments and reads the files that they name, before any long work. */
bool check_prepare(struct check_arguments *arguments, GError **error);
/* Tells the guard of the files that the options name. */
void check_add_to_guard(const struct check_arguments *arguments, struct guard *guard);
/* Judges the inputs, which end with NULL, and shows the results. Returns the exit status. */
int check_with_arguments(struct check_arguments *arguments, const char *const *inputs, GError **error);

#endif
