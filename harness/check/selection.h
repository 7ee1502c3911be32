/*
 * Which architectures a check of many inputs judges: those of --arch, less those that an unwinder declines.
 * What is left out is counted, and said in one line for each reason.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_SELECTION_H
#define UNWINDIFF_HARNESS_CHECK_SELECTION_H

#include "harness/check/checker.h"
#include "harness/results/results.h"

enum on_decline {
    DECLINE_IS_JUDGED, /* each sample is `unsupported` */
    DECLINE_SKIPS_RUN,
    DECLINE_SKIPS_INPUT, /* for the other unwinders too, as a comparison needs both */
};

/* Start from all zeroes, which selects everything: `g_auto(selection_t) selection = {0};` */
struct selection {
    uint64_t named; /* by arch_index(); 0 without --arch */
    enum on_decline on_decline;

    uint64_t unnamed_inputs;
    GPtrArray *declines;
};

void selection_clear(struct selection *selection);

typedef struct selection selection_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(selection_t, selection_clear)

/* Reads the values of --arch, each of which may be a list with commas. `lists` may be NULL. */
bool selection_name(struct selection *selection, char *const *lists, GError **error);
bool selection_allows(const struct selection *selection, const struct arch *arch);
/* "aarch64, arm" for a set by arch_index(). The caller frees it. */
char *architectures_describe(uint64_t set);

/*
 * Whether to judge the checker's input on an architecture. Call it once for each, since it counts. It fails
 * if an unwinder of -u declines what --arch names.
 */
bool selection_consider(struct selection *selection, struct checker *checker, const struct arch *arch,
                        bool *is_judged, GError **error);
bool selection_keeps_run(const struct selection *selection, const struct run *run);
/* Fails if nothing is left at all, of an architecture of --arch, or for an unwinder of -u. */
bool selection_check_remainder(const struct selection *selection, const struct results *results,
                               GError **error);
/* After policy_apply(), which clears the warnings. */
void selection_add_warnings(const struct selection *selection, struct results *results);

#endif
