/*
 * The results of a check. docs/results.md says what each field means, and schemas.c has its name in JSON.
 * A list may be NULL while it is empty, and so may a text that the manual does not call always present.
 */
#ifndef UNWINDIFF_HARNESS_RESULTS_RESULTS_H
#define UNWINDIFF_HARNESS_RESULTS_RESULTS_H

#include <inttypes.h>

#include "harness/results/part.h"
#include "harness/results/ranges.h"
#include "harness/results/verdict.h"

#define RESULTS_VERSION 1

struct example_slot {
    struct part part;
    char *name;
    uint64_t address;
    struct optional value;
};

struct example_stack {
    struct part part;
    char *name, *stop;
    uint64_t depth, first;
    json_t *frames; /* as frame_json.h writes them */
};

struct example {
    struct part part;
    uint64_t sample, frame, blamed_frame, offset;
    char *sentence, *row;
    GPtrArray *slots, *stacks;
};

struct blamed_address {
    struct part part;
    uint64_t offset, count;
    bool is_return;
};

/* Those samples of a finding whose failed steps have the same features. */
struct failed_steps {
    struct part part;
    GPtrArray *features; /* texts */
    uint64_t places;
    GArray *ranges;
    uint64_t shallowest_sample, depth;
    char *expected;
};

struct finding {
    struct part part;
    char *id;
    enum outcome outcome;
    enum cause cause;
    char *module, *module_path, *module_file, *symbol;
    struct optional function_start;
    uint64_t function_size, count, first_sample;
    GArray *ranges;
    GPtrArray *addresses;           /* of struct blamed_address */
    GPtrArray *registers, *excuses; /* texts */
    uint64_t circumstances;         /* bit N says that some sample has just the set N of CIRCUMSTANCE_BIT() */
    GPtrArray *steps;               /* of struct failed_steps; NULL only if the run does not tell */
    bool fails;
    char *expected, *command;
    struct example *example;
    struct audit_finding *audit;
};

/* How much of one answer was right. */
struct right_values {
    uint64_t frames;                    /* from the innermost, up to the first that differs */
    uint64_t stack_pointers, registers; /* in the callers among those frames */
    uint64_t wrong_registers;           /* in those callers too */
};

struct right_values_group {
    struct part part;
    struct right_values values;
    GArray *ranges;
};

struct run {
    struct part part;
    char *input, *symfs, *capture_hash, *target, *kind, *qemu;
    GPtrArray *labels; /* of struct pair */
    char *arch, *unwinder, *unwinder_version, *unwinder_spec, *api, *reference;
    bool emulated;
    struct optional requested, system_library, passed;
    uint64_t samples, outer_frames_from_gdb, outcomes[OUTCOME_COUNT], causes[CAUSE_COUNT];
    uint64_t frames_checked, stack_pointers_checked, registers_checked;
    GArray *correct_ranges;
    GPtrArray *right_values; /* of struct right_values_group; NULL only if the run does not tell */
    GPtrArray *features;     /* texts */
    GPtrArray *passed_steps; /* of struct pair: a range list of indexes into `features`, and its places */
    char *unsupported, *advisory;
    GPtrArray *findings;
};

/* The samples that share a cause, a cause and a module, or a thread. */
struct share {
    struct part part;
    char *module, *cause, *command;
    uint64_t pid, tid;
    double share, complete;
};

struct completeness {
    struct part part;
    char *input, *unwinder, *gdb_selection;
    uint64_t samples, without_user_registers;
    double complete;
    GPtrArray *causes, *modules, *threads; /* of struct share */
    GPtrArray *advice;                     /* texts */
};

struct listed_instruction {
    struct part part;
    uint64_t offset;
    char *text;
};

struct unrun_code {
    struct part part;
    char *module, *symbol;
    GPtrArray *instructions; /* of struct listed_instruction */
    struct audit_counts *audit;
};

struct overwrite {
    struct part part;
    char *module, *symbol, *register_name, *text;
    uint64_t offset;
};

struct cfi_check {
    struct part part;
    char *input, *arch, *only;
    bool checked, all_code;
    uint64_t samples, left_out, left_out_in_doubt;
    struct optional samples_checked, samples_wrong;
    GPtrArray *samples_not_checked; /* of struct pair */
    GPtrArray *findings, *overwrites;
    GPtrArray *never_ran; /* of struct unrun_code */
};

/* Some samples of a finding, with the run that they are from. */
struct change {
    struct finding finding; /* only what names it, and the samples; without an ID if they have no verdict */
    char *change, *input, *arch, *unwinder;
};

enum change_kind {
    CHANGE_BROKEN,
    CHANGE_WORSE,
    CHANGE_BETTER,
    CHANGE_FIXED,
    CHANGE_STILL_FAILING,
    CHANGE_NO_LONGER_JUDGED, /* it failed, and nothing shows how it does now. This has no list. */
    CHANGE_NONE,
};

struct baseline {
    struct part part;
    GPtrArray *changes[CHANGE_STILL_FAILING + 1]; /* "broken" holds those of "worse" too */
    uint64_t no_longer_judged, by_verdict_alone, claiming_less;
};

struct group_example {
    struct part part;
    char *input, *arch, *module, *symbol, *command;
    uint64_t sample, depth;
};

/* The failures that one bug probably causes. */
struct failure_group {
    struct part part;
    char *id, *unwinder, *unwinder_version, *sentence;
    GPtrArray *features, *architectures, *outcomes, *causes; /* texts */
    uint64_t count, failed_places, passed_places;
    bool fails, is_regression;
    char *expected;
    struct group_example *example;
    GPtrArray *findings; /* of struct change */
};

struct shard {
    struct part part;
    uint64_t index, count;
    char *name;
};

struct results {
    struct part part;
    uint64_t version;
    struct optional passed;
    GPtrArray *problems, *warnings; /* texts */
    GPtrArray *groups, *runs, *completeness, *cfi;
    GPtrArray *files, *skipped; /* of audits.h's struct audited_file, and texts */
    struct baseline *baseline;
    struct shard *shard;
};

extern const struct schema example_slot_schema, example_stack_schema, example_schema, blamed_address_schema,
    finding_schema, right_values_group_schema, run_schema, cause_share_schema, module_share_schema,
    thread_share_schema, completeness_schema, listed_instruction_schema, unrun_code_schema, overwrite_schema,
    cfi_check_schema, change_schema, failed_steps_schema, group_example_schema, group_schema, baseline_schema,
    results_schema;

typedef struct results results_t;
typedef struct baseline baseline_t;
typedef struct change change_t;
typedef struct example example_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(results_t, part_release)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(baseline_t, part_release)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(change_t, part_release)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(example_t, part_release)

struct results *results_create(void);
struct results *results_read(const char *path, GError **error);
bool results_write(const char *path, const struct results *results, GError **error);

/* Samples that are correct, or failures. */
uint64_t run_judged_count(const struct run *run);
uint64_t run_failed_count(const struct run *run);
bool run_is_against_gdb(const struct run *run);
/* NULL if it has no such label. */
const char *run_label(const struct run *run, const char *name);
/* Whether its capture is one of the corpus, which never changes. */
bool run_is_frozen(const struct run *run);

/* Whether it says that no sample at all could be checked. */
bool cfi_check_is_empty(const struct cfi_check *check);

/* `finding` is NULL for samples without a verdict, and `unwinder` for a fault of the CFI by itself. */
struct change *change_create(const char *input, const char *arch, const char *unwinder,
                             const struct finding *finding, const GArray *samples);
bool change_is_worse(const struct change *change);
/* Sorts findings or changes, most samples first, and otherwise keeps their order. */
void findings_sort(GPtrArray *findings);

#endif
