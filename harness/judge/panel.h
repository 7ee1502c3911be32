/*
 * The unwinders that are judged on one input, and their reference. It asks them all and gives each a verdict.
 */
#ifndef UNWINDIFF_HARNESS_JUDGE_PANEL_H
#define UNWINDIFF_HARNESS_JUDGE_PANEL_H

#include "harness/judge/compare.h"
#include "harness/subjects/subject.h"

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

struct panel_options {
    char **unwinders; /* as -u takes them; NULL for the three and those stored in the capture */
    enum reference_choice reference;
    enum gdb_selection gdb_selection;
    bool always_ask; /* ask the unwinders even where the reference has no answer */
};

struct seat {
    char *spec;
    struct subject *subject;
    struct sightings *sightings;
    /* For the last sample. */
    const struct subject_traits *traits;
    const struct stack *answer;
    struct verdict verdict;
    struct stack *kept; /* the full path's answer, while the fast path is asked */
};

struct panel {
    struct input *input;
    struct panel_options options;
    GPtrArray *seats;
    struct subject *referee;
    bool reference_is_true, reference_is_stored;
    struct rows *rows;
    GHashTable *visited; /* the pcs that GDB was asked about as first visits */
    struct subject *witness;
    struct stack *unasked;
    /* For the last sample. */
    const struct sample *sample;
    struct sample whole_sample; /* with the memory that is withheld from adapters */
    const struct stack *reference;
    const struct sample *witness_sample; /* the witness's last question, and its answer */
    uint32_t witness_start;
    const struct stack *witness_answer;
    GError *witness_error;
};

struct panel *panel_open(struct input *input, const struct panel_options *options, GError **error);
void panel_close(struct panel *panel);

typedef struct panel panel_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(panel_t, panel_close)

/* The sample must have an architecture. */
bool panel_judge(struct panel *panel, const struct sample *sample, GError **error);
/* Fails if a walk needed the witness since the last call, and could not ask it. */
bool panel_check_witness(struct panel *panel, GError **error);
/* For after the sample's findings are made, or a wrong answer could bring about its own circumstances. */
void panel_remember_answers(struct panel *panel);
/* Puts a sample to the adapters as panel_judge() would, only so that their caches hold the same. */
bool panel_rehearse(struct panel *panel, const struct sample *sample, GError **error);
/* The setting of the walk behind a seat's verdict; with a NULL seat, of a walk that no unwinder helps. */
struct walk_setting panel_setting(struct panel *panel, const struct seat *seat);

#endif
