#include "harness/samples/capture/agreement.h"

#include "harness/samples/capture/layout.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

static bool starts_at(const struct stack *stack, const struct sample *sample)
{
    const struct registers *sampled = &sample->snapshot.registers;
    const struct frame *first = &stack->frames[0];
    uint64_t signature = 0;

    snapshot_extra(&sample->snapshot, EXTRA_PAUTH_MASK, &signature);
    if (stack->status != STACK_ANSWERED || !stack->count)
        return true;
    for (uint64_t both = first->registers.known & sampled->known; both; both &= both - 1)
        if (first->registers.value[__builtin_ctzll(both)] != sampled->value[__builtin_ctzll(both)])
            return false;
    return !((first->pc ^ sampled->value[arch_pc(sample->arch)]) & ~signature) &&
           (!first->has_sp || first->sp == sampled->value[arch_sp(sample->arch)]);
}

static bool fail_at(const struct input *input, const char *part, const struct sample *sample, GError **error)
{
    return fail(error, "%s is damaged: %s does not belong to " CAPTURE_PERF_DATA " at sample %" PRIu64,
                input_path(input), part, sample->index);
}

static bool check_sample(const struct input *input, const struct sample *sample, GError **error)
{
    const json_t *metadata = input_metadata(input);
    uint64_t stack_size = json_integer_value(json_object_get(metadata, "stack_size"));

    if (!sample->arch || g_strcmp0(json_member_text(metadata, "arch"), sample->arch->name) != 0 ||
        stack_size != sample->requested_stack_size)
        return fail_at(input, CAPTURE_METADATA, sample, error);
    if (input_has_truth(input) && !starts_at(input_truth(input), sample))
        return fail_at(input, CAPTURE_TRUTH, sample, error);
    /* GDB is given its first frame. An unwinder inside the program recovers it, and may get it wrong. */
    if (!starts_at(input_stored_answer(input, "gdb"), sample))
        return fail_at(input, CAPTURE_ANSWERS "/gdb.zst", sample, error);
    return true;
}

bool agreement_check(struct input *input, bool with_root, GError **error)
{
    g_autofree char *truth_path = g_build_filename(input_path(input), CAPTURE_TRUTH, NULL);
    const struct sample *sample;

    if (!input_has_truth(input) && g_file_test(truth_path, G_FILE_TEST_EXISTS))
        return fail(error, "%s is damaged: it has " CAPTURE_TRUTH ", which " CAPTURE_METADATA " denies",
                    input_path(input));
    while (input_next(input, &sample, error)) {
        if (!sample)
            return !with_root || recording_check_present_files(input_recording(input), error);
        if (!check_sample(input, sample, error))
            return false;
    }
    return false;
}
