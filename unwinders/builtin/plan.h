/* A plan says how to get from a frame at one address to its caller. It depends on files alone. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_PLAN_H
#define UNWINDIFF_UNWINDERS_BUILTIN_PLAN_H

#include "unwinders/builtin/row.h"
#include "unwinders/builtin/unwindiff.h"

struct cfi_section;
struct unwindiff_space;

/* An address has up to four plans: as an exact pc or as a return address, by the CFI or by the code. */
enum plan_key {
    KEY_INTERRUPTED = 0,
    KEY_RETURN = 1,
    KEY_BY_CODE = 2, /* added to either */
    KEY_COUNT = 4,
};

enum shortcut_kind {
    SHORTCUT_NONE,
    SHORTCUT_ROOT,
    SHORTCUT_PLAIN, /* the CFA is SP or the frame pointer, plus the offset */
    SHORTCUT_LEAF,  /* it is SP plus the offset, and the return address is still in the link register */
    SHORTCUT_OTHER_REGISTER, /* it is another callee-saved register plus the offset */
    SHORTCUT_REALIGNED, /* it is saved at the offset from the frame pointer, which points at the caller's */
};

/* The rules for pc, SP and the frame pointer, where they are simple enough for the fast path. */
struct shortcut {
    /*
     * The last lookup of a caller's plan from here. It spares the next one, if the return address is the
     * same.
     */
    uint64_t last_return_address;
    const struct plan *last_caller;

    int32_t cfa_offset;
    int32_t return_offset;        /* below the CFA */
    int32_t frame_pointer_offset; /* no higher than `return_offset`, and the same if it is not saved */
    uint32_t slots_below_return;  /* bytes from the lowest slot to the return address */
    uint8_t kind;
    uint8_t method;
    bool cfa_from_frame_pointer;
    bool saves_frame_pointer;
    bool is_return_signed;
    bool suits_any_pc; /* an exact pc and a return address would get the same */
};

struct plan {
    struct shortcut shortcut;
    uint8_t key;
    /* These are about a return address itself. One that follows a call shares the plan of a whole row. */
    bool is_code;
    bool is_plausible; /* a call comes before it, or it is a trampoline, or there is no telling */
    bool is_trampoline;
    uint64_t start, size; /* the addresses for which it holds, if it is for a whole row */

    /* Without rules, the unwind ends here for this reason unless another way is found. */
    bool has_rules;
    uint8_t stop;
    const char *detail;

    bool has_return;   /* by the code: a path leads to a return, and not just to what may be a tail call */
    bool crosses_call; /* by the code: as in struct code_path */
    uint64_t stored_words;    /* likewise */
    uint64_t untouched;       /* likewise */
    bool keeps_frame_pointer; /* without CFI: the function seems to */
    bool starts_thread;       /* by the code: it is the outermost frame if the frame pointer is zero */

    uint8_t method;
    bool is_signal_frame;
    bool is_return_signed;
    uint8_t return_column;
    uint8_t rule_count;
    int16_t sp_from_cfa; /* unless SP has a rule */
    uint64_t columns;    /* those that have a rule */
    int64_t deepest_offset;
    uint64_t bias;
    const struct cfi_section *section; /* holds the expressions; NULL unless the rules are the CFI's */
    struct rule cfa;
    struct rule rules[];
};

/* Compiles a plan that the cache lacks, and caches it. A return address has its mode in it. Never returns
 * NULL. */
const struct plan *plan_compile(struct unwindiff_space *space, uint64_t pc, unsigned key);

static inline bool plan_covers(const struct plan *plan, uint64_t address)
{
    return address - plan->start < plan->size;
}

/* NULL if the column has none. */
const struct rule *plan_rule(const struct plan *plan, unsigned column);

#endif
