#include "harness/check/advice.h"

/* A share below this percentage is not worth advice. */
#define ADVICE_THRESHOLD 0.5

void advise_remedy(GPtrArray **advice, enum remedy remedy, double share, uint64_t dump_size)
{
    static const char *const texts[REMEDY_COUNT] = {
        [REMEDY_ADD_FRAME_POINTERS] = "are deeper than perf's largest dump: build with frame pointers and "
                                      "record with `--call-graph fp`",
        [REMEDY_USE_FRAME_POINTERS] =
            "would get further by the frame pointers that their code keeps: record with `--call-graph fp`",
        [REMEDY_USE_GO_FRAME_POINTERS] =
            "stop in a Go program, whose frame pointers lead from stack to stack, as through cgo: record "
            "with `--call-graph fp`, and build any C in it with -fno-omit-frame-pointer",
    };

    if (share < ADVICE_THRESHOLD)
        return;
    if (remedy == REMEDY_LARGER_DUMP)
        texts_add(advice,
                  "%.1f%% of stacks end at the %.3g KB limit: record with `--call-graph dwarf,%" PRIu64 "`",
                  share, (double)dump_size / 1024, MIN(4 * dump_size, LARGEST_DUMP));
    else
        texts_add(advice, "%.1f%% of stacks %s", share, texts[remedy]);
}

/* Each goes on from the name of the module. */
static const char *advice_for_cause(enum cause cause)
{
    switch (cause) {
    case CAUSE_NO_CFI:
        return "which has no CFI there: build it with -fasynchronous-unwind-tables, or install its debug "
               "file";
    case CAUSE_JIT:
        return "which is JIT code without CFI: have the JIT keep frame pointers (Java: "
               "-XX:+PreserveFramePointer), and use an unwinder that "
               "follows them";
    case CAUSE_MISSING_MODULE:
        return "which is missing or another build: pass --symfs with the recording machine's files";
    case CAUSE_RED_ZONE:
        return "which keeps a live value below SP: no perf dump holds that, so only a change to that code "
               "helps";
    case CAUSE_POPPED_SLOT:
        return "in epilogues whose slots are already below SP: `unwindiff unwind` gets through these";
    case CAUSE_OUTSIDE_BODY:
        return "in prologues and epilogues, which EHABI does not describe: `unwindiff unwind` gets through "
               "these";
    case CAUSE_NO_FRAME_POINTER:
        return "which keeps no frame pointer there: build it with -fno-omit-frame-pointer";
    case CAUSE_UNWINDER:
        return "though the CFI and the sample hold the caller: this is the unwinder's fault";
    case CAUSE_UNKNOWN:
        return "whose CFI leads nowhere: `unwindiff run --strict-cfi` can tell whether it is wrong";
    default:
        return NULL;
    }
}

static const char *advice_for_module(const struct share *entry)
{
    enum cause cause = cause_by_name(entry->cause);

    if (g_str_equal(entry->cause, SHORTFALL_OTHER_STACK))
        return "which switches to another stack, as a runtime with its own stacks does: a dump of any size "
               "holds "
               "only one, so build with frame pointers (OCaml 5: a compiler with --enable-frame-pointers) "
               "and "
               "record with `--call-graph fp`";
    if (cause == CAUSE_MISSING_MODULE && g_str_has_prefix(entry->module, MEMFD_PREFIX + strlen("/")))
        return "which was loaded from memory: record with --buildid-mmap, and pass --symfs a folder that has "
               "the file";
    return advice_for_cause(cause);
}

void advise_on_module(GPtrArray **advice, const struct share *entry)
{
    const char *text = advice_for_module(entry);

    if (entry->share < ADVICE_THRESHOLD)
        return;
    if (g_str_equal(entry->cause, SHORTFALL_BEFORE_EXEC))
        texts_add(advice, "%.1f%% were taken before their program was loaded, and have no stack to find",
                  entry->share);
    else if (g_str_equal(entry->cause, SHORTFALL_NO_MAPPING))
        texts_add(
            advice,
            "%.1f%% were taken where perf recorded no code: if it dropped records, record with a larger -m",
            entry->share);
    else if (text)
        texts_add(advice, "%.1f%% stop in %s, %s", entry->share, entry->module, text);
}
