/*
 * The unwinders that are judged on one input, and their reference. It asks them all and gives each a verdict.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_CHECKER_H
#define UNWINDIFF_HARNESS_CHECK_CHECKER_H

#include "harness/check/judge/compare.h"
#include "harness/check/subjects/subject.h"

enum reference_choice {
    REFERENCE_BEST, /* execution where the input has true stacks, and otherwise GDB */
    REFERENCE_EXECUTION,
    REFERENCE_GDB,
};

/* Which samples are put to a GDB that has to be served from them. */
enum gdb_selection {
    GDB_SELECTED,
    GDB_ALL,
    GDB_NONE,
};

#define GDB_FIRST_VISITS 1000

struct checker_options {
    char **unwinders; /* as -u takes them; NULL for the three and those stored in the capture */
    enum reference_choice reference;
    enum gdb_selection gdb_selection;
    bool always_ask; /* ask the unwinders even where the reference has no answer */
};

struct checked_subject {
    char *spec;
    struct subject *subject;
    struct pc_history *pc_history;
    /* For the last sample. */
    const struct subject_traits *traits;
    unsigned tables; /* the set of enum table_kind that it reads */
    const struct stack *answer;
    struct verdict verdict;
    struct stack *kept; /* the full path's answer, while the fast path is asked */
};

struct checker {
    struct input *input;
    struct checker_options options;
    GPtrArray *subjects;
    struct subject *reference_source;
    bool reference_is_true, reference_is_stored;
    struct rows *rows;
    GHashTable *bare_places;
    GHashTable *visited; /* the pcs that GDB was asked about as first visits */
    struct subject *strict;
    struct stack *unasked, *cut_reference;
    /* For the last sample. */
    const struct sample *sample;
    struct sample whole_sample; /* with the memory that is withheld from adapters */
    const struct stack *reference;
    const struct sample *strict_sample; /* the strict unwinder's last question, and its answer */
    uint32_t strict_start;
    const struct stack *strict_answer;
    GError *strict_error;
};

struct checker *checker_open(struct input *input, const struct checker_options *options, GError **error);
void checker_close(struct checker *checker);

typedef struct checker checker_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(checker_t, checker_close)

/* Optional. The caller promises to judge these samples next, so that the unwinders can work ahead. */
void checker_anticipate(struct checker *checker, const struct sample *const *samples, size_t count);
/* The sample must have an architecture. */
bool checker_judge(struct checker *checker, const struct sample *sample, GError **error);
/* Fails if a walk needed the strict unwinder since the last call, and could not ask it. */
bool checker_cross_check_worked(struct checker *checker, GError **error);
/* For after the sample's findings are made, or a wrong answer could bring about its own circumstances. */
void checker_remember_answers(struct checker *checker);
/* Puts a sample to the adapters as checker_judge() would, only so that their caches hold the same. */
bool checker_replay(struct checker *checker, const struct sample *sample, GError **error);
/* The setting of the walk behind a subject's verdict; with NULL, of a walk that no unwinder helps. */
struct walk_setting checker_setting(struct checker *checker, const struct checked_subject *checked);

#endif
