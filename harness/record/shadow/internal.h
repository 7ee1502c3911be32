/* The inside of a shadow stack. For this folder alone. */
#ifndef UNWINDIFF_HARNESS_RECORD_SHADOW_INTERNAL_H
#define UNWINDIFF_HARNESS_RECORD_SHADOW_INTERNAL_H

#include "harness/record/shadow/activation.h"
#include "harness/record/shadow/hindsight.h"

/* A call that only reads the pc, or jumps over data, goes no further than this. */
#define MAX_SKIPPED_BYTES 256

struct shadows {
    struct process_view view;
    GPtrArray *all; /* of struct shadow */
    GHashTable *by_thread;
    GHashTable *left_by_calls; /* return addresses that may be lying about, and so prove no call by hand */
    struct hindsight hindsight;
    uint64_t moment; /* counts the stacks that have been noted */
};

struct shadow {
    struct shadows *process;
    const struct arch *arch;
    unsigned pc, sp;                                  /* register numbers */
    const struct arch_register *link, *frame_pointer; /* either may be NULL */
    uint64_t callee_saved;
    uint64_t pushed_by_call; /* bytes */
    struct register_list context_layout;
    bool is_first_thread;

    /* From the last event. */
    const struct registers *registers;
    uint64_t signature_mask;

    struct activation *current;
    struct activation *watched;
    bool has_seen_all;         /* each call that a context could be suspended in */
    GHashTable *resume_points; /* its process's, since a context may go on in another thread */
    uint64_t last_note;        /* the moment of the stack that was noted last */
    bool was_just_noted;       /* no event has come since */
    GArray *switches;          /* the moments in the middle of a context switch */
};

static inline uint64_t current_pc(const struct shadow *shadow)
{
    return shadow->registers->value[shadow->pc];
}

static inline uint64_t current_sp(const struct shadow *shadow)
{
    return shadow->registers->value[shadow->sp];
}

static inline uint64_t plain_address(const struct shadow *shadow, uint64_t address)
{
    return arch_plain_address(shadow->arch, address, shadow->signature_mask);
}

static inline size_t read_memory(const struct shadow *shadow, uint64_t address, void *into, size_t size)
{
    return shadow->process->view.read(shadow->process->view.data, address, into, size);
}

static inline bool read_word(const struct shadow *shadow, uint64_t address, uint64_t *value)
{
    uint8_t bytes[sizeof *value] = {0};
    bool is_read = read_memory(shadow, address, bytes, shadow->arch->word_size) == shadow->arch->word_size;

    *value = arch_load_word(shadow->arch, bytes);
    return is_read;
}

static inline uint64_t function_start(const struct shadow *shadow, uint64_t address)
{
    return shadow->process->view.function_start(shadow->process->view.data, address);
}

static inline bool has_code_at(const struct shadow *shadow, uint64_t address)
{
    return shadow->process->view.has_code_at(shadow->process->view.data, address);
}

static inline uint64_t module_at(const struct shadow *shadow, uint64_t address)
{
    return shadow->process->view.module_at(shadow->process->view.data, address);
}

static inline enum code_kind code_kind_at(const struct shadow *shadow, uint64_t address)
{
    const struct process_view *view = &shadow->process->view;

    return view->code_kind_at ? view->code_kind_at(view->data, address) : CODE_ORDINARY;
}

/* Forgets the thread's frames. The current function has no caller, or else unknown ones. */
void shadow_restart(struct shadow *shadow, bool is_root);
/* For a forked child: takes copies of the parent's frames, and of those of its suspended contexts. */
void shadow_copy_frames(struct shadow *shadow, const struct shadow *parent);
void shadow_make_current(struct shadow *shadow, struct activation *activation);
/* These two return the new current activation. */
struct activation *shadow_begin_activation(struct shadow *shadow, struct activation *caller);
struct activation *shadow_push_frame(struct shadow *shadow, uint64_t pc, uint64_t sp, enum frame_kind kind);
/* The return address that a function would use which had just been called. */
uint64_t shadow_return_address_at_entry(const struct shadow *shadow);
/* Nothing that the function has done so far was part of a switch. */
void shadow_clear_doubt(struct shadow *shadow);
/* `is_exact` says that SP is what it was before the call, but for arguments that the return popped. */
void shadow_follow_return(struct shadow *shadow, bool is_exact);
/* The caller's frame for a call that is made now. */
struct frame shadow_caller_frame(const struct shadow *shadow, uint64_t pc, uint64_t sp, enum frame_kind kind);

/* By symbols, or where neither address has one, by their distance. */
bool shadow_is_same_function(const struct shadow *shadow, uint64_t one, uint64_t other);
/* Whether a thread that goes on with these registers leaves the frame in which a signal interrupted it. */
bool shadow_is_redirected(const struct shadow *shadow, const struct frame *interrupted,
                          const struct registers *registers);

/* After a return or an indirect jump at the address `from`. */
void shadow_follow_transfer(struct shadow *shadow, const struct instruction *instruction, uint64_t from);
/* Control has left the current function otherwise than by a return or a tail call. */
void shadow_follow_switch(struct shadow *shadow);
/* After any other instruction. The first is needed only if SP has changed. */
void shadow_watch_stack_pointer(struct shadow *shadow, bool was_loaded, uint64_t old_sp);
void shadow_watch_for_switch(struct shadow *shadow, const struct registers *before);

/*
 * Finds the suspended context that the thread has resumed on a copy of its stack, and moves it there; or
 * NULL.
 */
struct activation *shadow_follow_moved_stack(struct shadow *shadow);
/* At a switch to this activation: the watched call ends, or comes over from another thread. */
void shadow_watch_switch(struct shadow *shadow, struct activation *target);

/* After a jump that stays in the current activation. */
void shadow_watch_for_handmade_call(struct shadow *shadow, uint64_t from);
/* Whether the function that has jumped from this address has made itself the target's caller. */
bool shadow_jumper_expects_return(const struct shadow *shadow, uint64_t from);
/*
 * After a sigreturn to other code than was `interrupted`: whether the handler has made that look like a call.
 */
bool shadow_is_injected_call(const struct shadow *shadow, const struct frame *interrupted);
void shadow_begin_injected_call(struct shadow *shadow, const struct frame *interrupted);
/* Returns whether the instruction, a return or an indirect jump, has ended a possible call. */
bool shadow_follow_possible_return(struct shadow *shadow, const struct instruction *instruction);
/* Forgets the possible calls that SP has risen above. */
void shadow_drop_possible_calls(struct shadow *shadow);

/* At a call, with the SP before it: looks for saved values in the part of the frame that is new. */
void shadow_search_slots(struct shadow *shadow, uint64_t sp);
/* After SP has changed. */
void shadow_drop_slots(struct shadow *shadow);
/* After a return to another address: whether that address came from the slot of the true one. */
bool shadow_has_replaced_return_slot(const struct shadow *shadow);
/* At a switch: tells hindsight of the slots in which the function has put the registers of the target. */
void shadow_report_overwritten_slots(struct shadow *shadow);

#endif
