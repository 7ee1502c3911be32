/* Builds one checkout with the user's command, and judges the unwinder that comes of it. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_BISECT_TRIAL_H
#define UNWINDIFF_HARNESS_COMMANDS_BISECT_TRIAL_H

#include "harness/check/check.h"

struct trial {
    const char *build;    /* a shell command, or NULL */
    const char *unwinder; /* [NAME=]PATH; a relative path starts at the checkout */
    struct check_options options;
    char *const *inputs;
    /*
     * An in-process unwinder answers while a program is recorded, so each trial records afresh in place of
     * reading `inputs`. `unwinder` is NAME=PATH. NULL for an adapter.
     */
    bool (*record)(void *data, const char *unwinder, const char *capture, GError **error);
    void *data;

    /* Of the last trial_run(). */
    char *unwinders[2];
    char *scratch, *capture;
    char *failed_build_log; /* NULL unless the build failed, or did not make the unwinder */
};

/* Fails on what no commit could mend, such as an input that cannot be read. */
bool trial_check_inputs(const struct trial *trial, GError **error);
/*
 * The results, or NULL if this checkout cannot be tested. `only_input` is one of the inputs, or NULL for all.
 */
struct results *trial_run(struct trial *trial, const char *checkout, const char *only_input, GError **error);
/* Prints a sample of the last trial_run(), as `explain` does. */
bool trial_explain(const struct trial *trial, const char *input, uint64_t sample, GError **error);
void trial_clear(struct trial *trial);

typedef struct trial trial_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trial_t, trial_clear)

#endif
