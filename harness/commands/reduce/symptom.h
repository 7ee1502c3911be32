/* How a finding shows in one sample, precisely enough to tell it from a likeness that shrinking has made. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REDUCE_SYMPTOM_H
#define UNWINDIFF_HARNESS_COMMANDS_REDUCE_SYMPTOM_H

#include "harness/check/checker.h"

struct symptom {
    char id[32]; /* "" if the unwinder did not fail */
    struct verdict verdict;
    /*
     * The built-in unwinder's. While it still gets through the frame in question, the sample holds what a
     * mended unwinder would need.
     */
    struct verdict control;
};

/* A checker of the unwinder and the control. */
struct checker *symptom_checker_open(struct input *input, const char *spec, enum reference_choice reference,
                                     GError **error);
bool symptom_observe(struct checker *checker, const struct sample *sample, struct symptom *symptom,
                     GError **error);
/* Puts the samples before that one to the unwinder as `check` does, and reads on to it. */
bool symptom_lead_up_to(struct checker *checker, uint64_t index, const struct sample **sample,
                        GError **error);
/* Of a capture's last sample. */
bool symptom_replay(const char *capture, const char *spec, enum reference_choice reference,
                    struct symptom *symptom, GError **error);

/* With `to_the_end`, the control must get as far as it did, and not only through the frame in question. */
bool symptom_is_same(const struct symptom *original, const struct symptom *trial, bool to_the_end);

#endif
