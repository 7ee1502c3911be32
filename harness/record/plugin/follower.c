#include "harness/record/plugin/follower.h"

#include <pthread.h>
#include <stdio.h>

#include "harness/record/plugin/mirror.h"
#include "harness/record/plugin/sender.h"

/* A call, a return or a jump moves SP by less than this, and the frame of a signal by more. */
#define LEAST_SIGNAL_FRAME 256
#define REMEMBERED_CALLS 1024
#define MAX_FRAME_BYTES (1 << 20)
#define FORK_PATIENCE_MILLISECONDS 10000
#define FORK_WAIT_MILLISECONDS 100

struct call {
    uint64_t return_address, sp;
};

struct follower {
    const struct site *previous;
    uint64_t sp, sp_peak;
    uint64_t instructions, until_sample;
    enum sampling sampling;
    struct leeway leeway;
    bool has_loaded_sp;         /* since the last call, return or indirect jump */
    enum system_call_role role; /* of `previous`, if it is a system call */
    uint32_t process, forks_taken;
    struct guest guest;
    struct sender sender;
    uint64_t sent[MAX_REGISTERS];
    /* The latest calls. They only decide what is sent, and when to pause: the truth is the shadow stack's. */
    size_t depth;
    struct call calls[REMEMBERED_CALLS];
    struct mirror mirror;
};

static struct shared_area *area;
static const struct arch *arch;
static unsigned sp_number, call_number_register, call_result_register;
static uint64_t preserved, all_but_pc;
static bool has_link;
static pthread_key_t owner;

static __thread struct follower *self __attribute__((tls_model("initial-exec")));
static __thread bool is_unfollowed __attribute__((tls_model("initial-exec")));

static void follower_destroy(void *follower)
{
    guest_deinit(&((struct follower *)follower)->guest);
    g_free(follower);
}

void follower_init(struct shared_area *shared)
{
    area = shared;
    arch = arch_at(area->arch_index);

    const struct arch_register *link = arch_register_by_role(arch, ROLE_LINK);
    struct register_list call = arch_register_list(arch, arch_execution(arch)->system_call_registers);

    sp_number = arch_sp(arch);
    call_number_register = call.numbers[SLOT_CALL_NUMBER];
    call_result_register = call.numbers[SLOT_CALL_RESULT];
    has_link = link;
    preserved = arch_callee_saved(arch) | register_bit(sp_number) | (link ? register_bit(link->number) : 0);
    all_but_pc = arch_all_registers(arch) & ~register_bit(arch_pc(arch));
    pthread_key_create(&owner, follower_destroy);
}

static struct call *last_call(struct follower *follower)
{
    return &follower->calls[follower->depth % REMEMBERED_CALLS];
}

static void forget_calls_below(struct follower *follower, uint64_t sp)
{
    while (follower->depth && last_call(follower)->sp < sp)
        follower->depth--;
}

/*
 * At a call, both ends of the caller's frame. At any other transfer, the word that may be a return address.
 */
static uint8_t *add_memory(struct follower *follower, struct record *record, uint8_t *next, uint64_t sp)
{
    size_t lower = has_link ? 0 : arch->word_size, upper = 0;

    if (record->flags & RECORD_IS_SAMPLE) {
        record->lower_size =
            mirror_update(&follower->mirror, &follower->guest, sp, follower->leeway.stack_end, next);
        return next + record->lower_size;
    }
    if (record->kind == INSTRUCTION_CALL) {
        uint64_t size = record->frame_end - sp;

        lower = MIN(size, 2 * FRAME_END_BYTES + arch->word_size);
        upper = size <= MAX_FRAME_BYTES ? MIN(size - lower, FRAME_END_BYTES) : 0;
        if (upper && upper < FRAME_END_BYTES)
            upper = FRAME_END_BYTES;
        if (upper)
            lower = FRAME_END_BYTES + arch->word_size;
    }
    record->lower_size = lower ? guest_read(&follower->guest, sp, next, lower) : 0;
    next += record->lower_size;
    if (upper && guest_read(&follower->guest, record->frame_end - upper, next, upper) == upper)
        record->upper_size = upper;
    return next + record->upper_size;
}

static void send_record(struct follower *follower, struct record header, uint64_t sp)
{
    struct record *record = sender_begin(&follower->sender);
    uint64_t *values = (uint64_t *)(record + 1);
    bool pauses = header.flags & RECORD_PAUSES, has_all = pauses || header.flags & RECORD_IS_SAMPLE;

    *record = header;
    record->sp_before = follower->sp;
    record->sp_peak = follower->sp_peak;
    record->mode = has_all ? guest_mode(&follower->guest) : 0;
    for (uint64_t left = has_all ? all_but_pc : preserved | register_bit(header.link); left;
         left &= left - 1) {
        unsigned number = __builtin_ctzll(left);
        uint64_t value = number == sp_number ? sp : guest_register(&follower->guest, number);

        if (value != follower->sent[number]) {
            *values++ = follower->sent[number] = value;
            record->changed |= register_bit(number);
        }
    }

    const uint8_t *end = pauses ? (uint8_t *)values : add_memory(follower, record, (uint8_t *)values, sp);

    record->size = (end - (uint8_t *)record + 7) & -8;
    atomic_store_explicit(&follower->sender.channel->instructions, follower->instructions,
                          memory_order_relaxed);
    sender_send(&follower->sender, record);
    follower->sp_peak = sp;
    if (pauses) {
        follower->sampling = follower->sender.channel->sampling;
        follower->leeway = follower->sender.channel->leeway;
    }
}

/* Returns false if the sample needs a pause. */
static bool use_leeway(struct follower *follower, uint64_t sp)
{
    return follower->leeway.samples && mirror_can_hold(&follower->guest, sp, follower->leeway.stack_end) &&
           follower->leeway.samples--;
}

static bool is_stop(struct site *site)
{
    uint32_t count = atomic_load_explicit(&area->stop_count, memory_order_acquire);

    for (uint32_t i = atomic_load_explicit(&site->stops_seen, memory_order_acquire); i < count;
         site->stops_seen = ++i)
        if (area->stops[i] == site->pc)
            site->is_stop = true;
    return site->is_stop;
}

static bool is_sample_due(struct follower *follower, struct site *site)
{
    if (follower->sampling != SAMPLING_CHOSEN)
        return follower->sampling == SAMPLING_EACH_STEP;
    if ((area->visits && site->visits >= area->visits) || follower->until_sample--)
        return false;
    follower->until_sample = area->every - 1;
    return !area->visits || site->visits++ < area->visits;
}

/* The harness must have read all that came before a system call after which the thread may not go on. */
static unsigned flags_before_system_call(struct follower *follower, const struct site *site)
{
    follower->role =
        arch_role_of_call(arch, site->call_number, guest_register(&follower->guest, call_number_register));
    follower->forks_taken = follower->sender.channel->forks_taken;
    if (follower->role == CALL_EXIT_THREAD)
        return RECORD_PAUSES | RECORD_ENDS_THREAD;
    return follower->role == CALL_OTHER || follower->role == CALL_NEVER_WAITS || follower->role == CALL_MAP
               ? 0
               : RECORD_PAUSES;
}

/* Returns false if the process has no channel. */
static bool begin_child(struct follower *follower, const struct site *site, uint64_t sp)
{
    struct channel *parent = follower->sender.channel;
    bool has_channel = sender_open(&follower->sender, area, parent);
    /* A child with a stack of its own starts like a thread. */
    bool keeps_frames = sp == follower->sp;

    follower->process = getpid();
    follower->instructions = follower->mirror.size = 0;
    memset(follower->sent, 0, sizeof follower->sent);
    if (has_channel) {
        send_record(follower,
                    (struct record){.type = keeps_frames ? RECORD_MOVE : RECORD_START,
                                    .flags = RECORD_PAUSES | RECORD_FOLLOWS_FORK,
                                    .from = site->pc,
                                    .pc = site->pc,
                                    .link = NO_REGISTER},
                    sp);
    }
    follower->sp = sp;
    parent->forks_taken++;
    futex_wake(&parent->forks_taken);
    return has_channel;
}

/* The harness copies the parent's frames for the child, so the parent must stand still until then. */
static void wait_for_child(struct follower *follower)
{
    struct channel *channel = follower->sender.channel;
    uint64_t result = guest_register(&follower->guest, call_result_register);
    /* For a new thread, clone() returns a number that is no process of its own. */
    bool has_child = result <= INT_MAX && syscall(SYS_tgkill, result, result, 0) == 0;

    for (unsigned waited = 0;
         has_child && channel->forks_taken == follower->forks_taken && waited < FORK_PATIENCE_MILLISECONDS;
         waited += FORK_WAIT_MILLISECONDS)
        futex_wait(&channel->forks_taken, follower->forks_taken, FORK_WAIT_MILLISECONDS);
}

/* Returns false if the thread is followed no further. */
static bool finish_system_call(struct follower *follower, const struct site *site, uint64_t sp,
                               struct record *record)
{
    guest_forget_pages(&follower->guest);
    follower->sender.channel->is_in_exec = false;
    if (follower->role == CALL_MAP)
        record->flags |= RECORD_PAUSES | RECORD_FOLLOWS_MAPPING;
    if (follower->role == CALL_SIGRETURN && site->pc != follower->previous->pc)
        record->type = RECORD_SIGRETURN;
    if (follower->role != CALL_CLONE && follower->role != CALL_FORK)
        return true;
    if (follower->process != (uint32_t)getpid())
        return begin_child(follower, site, sp);
    wait_for_child(follower);
    return true;
}

/* Returns whether the transfer is of the usual kind, which the shadow stack follows without other memory. */
static bool note_transfer(struct follower *follower, const struct site *site, uint64_t sp,
                          struct record *record)
{
    const struct site *previous = follower->previous;
    bool has_loaded_sp = follower->has_loaded_sp;

    if (record->kind != INSTRUCTION_OTHER && record->kind != INSTRUCTION_BRANCH)
        follower->has_loaded_sp = record->kind == INSTRUCTION_LOAD_SP;
    if (record->kind == INSTRUCTION_CALL) {
        forget_calls_below(follower, follower->sp + 1);
        record->frame_end = follower->depth ? last_call(follower)->sp + arch->default_row.save_area : 0;
        follower->depth++;
        *last_call(follower) = (struct call){previous->next, follower->sp};
        return true;
    }
    if (record->kind != INSTRUCTION_RETURN && record->kind != INSTRUCTION_INDIRECT_JUMP)
        return true;
    if (follower->depth && last_call(follower)->return_address == site->pc) {
        bool is_same_stack = sp - previous->popped == last_call(follower)->sp;

        follower->depth--;
        return is_same_stack;
    }

    bool is_usual = previous->kind == INSTRUCTION_INDIRECT_JUMP && !has_loaded_sp &&
                    (!follower->depth ||
                     (sp <= last_call(follower)->sp && last_call(follower)->sp - sp <= MAX_FRAME_BYTES));

    forget_calls_below(follower, sp + (previous->kind == INSTRUCTION_RETURN));
    return is_usual;
}

/* QEMU enters a handler without a callback at the interrupted instruction, so only the jump shows it. */
static bool has_entered_handler(const struct follower *follower, const struct site *site, uint64_t sp)
{
    const struct site *previous = follower->previous;

    if (site_transfers_control(previous))
        return sp - follower->sp - previous->popped + LEAST_SIGNAL_FRAME > 2 * LEAST_SIGNAL_FRAME;
    return site->pc != previous->next && site->pc != previous->pc;
}

/* As for each round of a string instruction, or when QEMU has given up an instruction to start it again. */
static bool is_repeated(const struct follower *follower, const struct site *site, uint64_t sp)
{
    return site->pc == follower->previous->pc && sp == follower->sp;
}

static void refuse(const char *problem)
{
    snprintf(area->problem, sizeof area->problem, "%s", problem);
    _exit(1);
}

/* Returns NULL if no channel is free. */
static struct follower *begin_thread(void)
{
    struct follower *follower = g_new0(struct follower, 1);
    const char *problem = guest_init(&follower->guest, arch, area->memory_base);

    if (problem)
        refuse(problem);
    pthread_setspecific(owner, follower);
    follower->process = getpid();
    follower->sampling = area->sampling;
    follower->sp = follower->sp_peak = guest_register(&follower->guest, sp_number);
    return sender_open(&follower->sender, area, NULL) ? follower : NULL;
}

/* Returns false if the thread is followed no further. */
static bool report(struct follower *follower, struct site *site, uint64_t sp, unsigned flags)
{
    const struct site *previous = follower->previous;
    struct record record = {.type = RECORD_START, .flags = flags, .pc = site->pc, .link = NO_REGISTER};

    if (previous) {
        record.type = RECORD_MOVE;
        record.from = previous->pc;
        record.may_be_skipped = previous->may_be_skipped;
        record.kind =
            is_repeated(follower, site, sp) || (previous->may_be_skipped && site->pc == previous->next)
                ? INSTRUCTION_OTHER
                : previous->kind;
        record.instruction_size = previous->next - previous->pc;
        record.link = previous->link;
        record.popped = previous->popped;
        if (previous->kind == INSTRUCTION_SYSTEM_CALL && !finish_system_call(follower, site, sp, &record))
            return false;
        if (record.type == RECORD_MOVE && has_entered_handler(follower, site, sp))
            record.type = RECORD_SIGNAL;
    }
    if (record.type != RECORD_MOVE)
        record.flags |= RECORD_PAUSES;
    else if (!note_transfer(follower, site, sp, &record))
        record.flags |= RECORD_PAUSES | RECORD_MAY_SWITCH;
    if (site->kind == INSTRUCTION_SYSTEM_CALL)
        record.flags |= flags_before_system_call(follower, site);
    if (site->pc == follower->leeway.until)
        follower->leeway.samples = 0;
    if (record.flags == RECORD_IS_SAMPLE && !use_leeway(follower, sp))
        record.flags |= RECORD_PAUSES;
    send_record(follower, record, sp);
    if (site->kind == INSTRUCTION_SYSTEM_CALL && follower->role == CALL_EXEC)
        follower->sender.channel->is_in_exec = true;
    /* The harness gives the channel to another thread now. */
    return !(record.flags & RECORD_ENDS_THREAD);
}

void follower_arrive(G_GNUC_UNUSED unsigned cpu, void *data)
{
    if (!self && (is_unfollowed || (is_unfollowed = !(self = begin_thread()))))
        return;

    struct follower *follower = self;
    struct site *site = data;
    const struct site *previous = follower->previous;
    uint64_t sp = guest_register(&follower->guest, sp_number);
    bool was_sampling = follower->sampling;
    unsigned flags = is_sample_due(follower, site) ? RECORD_IS_SAMPLE : 0;

    follower->instructions++;
    if (!atomic_load_explicit(&site->is_decoded, memory_order_acquire))
        site_decode(site, arch, guest_mode(&follower->guest));
    if (is_stop(site))
        flags |= RECORD_PAUSES;
    if (!flags && previous && site->kind != INSTRUCTION_SYSTEM_CALL &&
        ((previous->is_plain && site->pc == previous->next) || is_repeated(follower, site, sp))) {
        follower->sp_peak = MAX(follower->sp_peak, sp);
    } else if (!report(follower, site, sp, flags)) {
        self = NULL;
        is_unfollowed = true;
        return;
    } else if (follower->sampling && !was_sampling) {
        /* Sampling begins here, so this visit counts too. */
        follower->sp = sp;
        follower->until_sample = 0;
        if (is_sample_due(follower, site))
            send_record(follower,
                        (struct record){.flags = RECORD_PAUSES | RECORD_IS_SAMPLE,
                                        .from = site->pc,
                                        .pc = site->pc,
                                        .link = NO_REGISTER},
                        sp);
    }
    follower->sp = sp;
    follower->previous = site;
}
