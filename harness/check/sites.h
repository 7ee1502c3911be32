/* A site is a frame's pc in one module and one role. It has the features that all steps from there share. */
#ifndef UNWINDIFF_HARNESS_CHECK_SITES_H
#define UNWINDIFF_HARNESS_CHECK_SITES_H

#include "harness/check/judge/walk.h"

struct site {
    uint64_t pc, bias;
    const struct module_file *file; /* or NULL */
    enum frame_kind kind;
    const struct row *row; /* or NULL */
    uint64_t needed_registers;
    const char *features;         /* with a space after each. Equal texts are one pointer. */
    unsigned last_passed_context; /* for the caller to set */
    bool is_uncovered, is_row_boundary, is_plt_stub, is_in_debug_frame;
    bool was_above_plt_stub; /* for the caller to set. It stays, since a cache may keep what went wrong then.
                              */
    bool is_met_both_ways;   /* a row boundary that was met in its other role first, whose row a cache would
                                hold */
};

/* It must not outlive the recording or the setting's rows. */
struct sites;

struct sites *sites_create(void);
void sites_destroy(struct sites *sites);
/* The site lives as long as the set. */
struct site *sites_obtain(struct sites *sites, const struct walk_setting *setting, const struct frame *frame);

#endif
