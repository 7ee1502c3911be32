/*
 * An unwinder as the harness sees it, whatever stands behind it: an adapter process, answers stored in a
 * capture, GDB, or perf. A subject serves one input, and is asked about its samples in order, any of
 * which may be skipped.
 *
 * A subject that crashes, hangs or lacks an architecture says so in the stack's status. A function
 * here fails only for a fault of the harness or the set-up, which is never a verdict.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_SUBJECTS_SUBJECT_H
#define UNWINDIFF_HARNESS_CHECK_SUBJECTS_SUBJECT_H

#include "harness/samples/capture/input.h"

struct subject;

struct subject_traits {
    struct unwinder_description description;
    bool emulated;        /* it runs under QEMU, so its times compare with nothing */
    bool sees_all_memory; /* it ran with the program, so no limit of the dump excuses it */
};

struct subject_operations {
    /* The traits live as long as the subject. */
    const struct subject_traits *(*describe)(struct subject *subject, const struct arch *arch,
                                             GError **error);
    /* May be NULL. See subject_anticipate(). */
    void (*anticipate)(struct subject *subject, const struct sample *const *samples, size_t count);
    /* May be NULL. Starts work on a sample, so that several subjects can work at once; collect() follows. */
    bool (*submit)(struct subject *subject, const struct sample *sample, unsigned flags, GError **error);
    /* The stack is valid until the subject is asked again, or the next sample is read. */
    const struct stack *(*collect)(struct subject *subject, const struct sample *sample, unsigned flags,
                                   GError **error);
    void (*destroy)(struct subject *subject);
};

/* The first member of each implementation's own struct. */
struct subject {
    const struct subject_operations *operations;
    char *name;        /* subject_open() sets it and subject_close() frees it */
    bool is_of_system; /* as CATALOG_OF_SYSTEM */
};

/* The built-in unwinder may run inside the harness. For commands that judge nothing. */
#define SUBJECT_MAY_BE_LINKED 1u

/* `spec` is what -u takes: a name from the catalog, a stored unwinder, or [NAME=]PATH. */
struct subject *subject_open(const char *spec, struct input *input, unsigned flags, GError **error);
void subject_close(struct subject *subject);

typedef struct subject subject_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(subject_t, subject_close)

/* The sample's architecture must not be NULL in any of these. `flags` is 0 or UNWIND_REGISTERS. */
const struct subject_traits *subject_describe(struct subject *subject, const struct arch *arch,
                                              GError **error);
/*
 * Lets the subject work ahead. The caller promises to ask about each of these samples next, in order: with
 * UNWIND_REGISTERS, and then without if the subject has a fast path and has answered. Their indexes have no
 * gap.
 */
void subject_anticipate(struct subject *subject, const struct sample *const *samples, size_t count);
bool subject_submit(struct subject *subject, const struct sample *sample, unsigned flags, GError **error);
const struct stack *subject_collect(struct subject *subject, const struct sample *sample, unsigned flags,
                                    GError **error);
/* Submits and collects. */
const struct stack *subject_unwind(struct subject *subject, const struct sample *sample, unsigned flags,
                                   GError **error);

#endif
