/*
 * From the numbers that `perf script` prints back to the pcs that perf found. A number may stand for several:
 * a file may be mapped twice, and perf takes one off some addresses without saying which. perf read each pc
 * from the sample, so the sample decides between them.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_SUBJECTS_PERF_FRAMES_H
#define UNWINDIFF_HARNESS_CHECK_SUBJECTS_PERF_FRAMES_H

#include "harness/samples/maps/sample.h"
#include "harness/samples/perf/script.h"
#include "harness/tables/rows.h"

enum perf_numbers {
    NUMBERS_NOT_KNOWN,
    NUMBERS_ARE_OFFSETS,
    NUMBERS_ARE_ADDRESSES,
};

struct perf_frame_reader {
    struct rows *rows;
    enum perf_numbers numbers; /* learnt from the first sample that was taken in a file */
};

/* Pushes the user's frames, of which the first is the innermost. Returns false if the stack is full. */
bool perf_frames_push(struct perf_frame_reader *reader, const struct sample *sample,
                      const struct script_frame *frames, size_t count, struct stack *stack);

#endif
