/* A plan says how to get from a frame at one address to its caller. It depends on files alone. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_PLAN_H
#define UNWINDIFF_UNWINDERS_BUILTIN_PLAN_H

#include "unwinders/builtin/cfi_row.h"
#include "unwinders/builtin/unwindiff.h"

struct unwindiff_space;

/* An address has up to four plans: as an exact pc or as a return address, by the CFI or by the code. */
enum plan_key {
    KEY_INTERRUPTED = 0,
    KEY_RETURN = 1,
    KEY_BY_CODE = 2, /* added to either */
};

enum shortcut_kind {
    SHORTCUT_NONE,
    SHORTCUT_ROOT,
    SHORTCUT_STEP,
};

/* The rules for pc, SP and the frame pointer, where they are simple enough for the fast path. */
struct shortcut {
    uint8_t kind;
    bool cfa_from_frame_pointer; /* otherwise from SP */
    bool cfa_is_saved;           /* it is the word at that address, as in a realigned frame */
    bool return_in_register;     /* it is still in the link register, which only an exact pc allows */
    bool saves_frame_pointer;
    bool frame_pointer_is_link; /* the caller's is saved where it points, not at an offset from the CFA */
    int32_t cfa_offset;
    int32_t return_offset;
    int32_t frame_pointer_offset;
    int32_t lowest_offset; /* of any slot from the CFA, or 0 */
};

struct plan {
    uint8_t key;
    /* These are about a return address itself. */
    bool is_code;
    bool is_plausible; /* a call comes before it, or it is a trampoline, or there is no telling */
    bool follows_direct_call;
    bool is_trampoline;

    bool is_return_signed;
    struct shortcut shortcut;

    /* Without rules, the unwind ends here for this reason unless another way is found. */
    bool has_rules;
    uint8_t stop;
    const char *detail;

    bool is_doubtful;         /* other evidence is to be preferred */
    bool keeps_frame_pointer; /* without CFI: the function seems to */
    bool starts_thread;       /* by the code: it is the outermost frame if the frame pointer is zero */

    uint8_t method;
    bool is_signal_frame;
    uint8_t return_column;
    uint8_t rule_count;
    uint64_t columns; /* those that have a rule */
    int64_t deepest_offset;
    uint64_t bias;
    const struct cfi_section *section; /* holds the expressions */
    struct rule cfa;
    struct rule rules[];
};

/* Compiles a plan that the cache lacks, and caches it. Never returns NULL. */
const struct plan *plan_compile(struct unwindiff_space *space, uint64_t pc, unsigned key);

/* NULL if the column has none. */
const struct rule *plan_rule(const struct plan *plan, unsigned column);

#endif
