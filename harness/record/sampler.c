#include "harness/record/sampler.h"

/* A function saves registers at one end of its frame or the other, within this many bytes. */
#define SAVE_AREA_SIZE 512
#define MAX_WITHHELD_RANGE_SIZE 2048

/* Code that was loaded in place of other code has not been visited. */
struct visits {
    uint64_t pc, module; /* the module's serial */
    uint64_t samples;
    bool has_asked_in_process;
};

static gboolean is_same_place(gconstpointer one, gconstpointer other)
{
    return memcmp(one, other, offsetof(struct visits, samples)) == 0;
}

static size_t range_capacity(const struct sampler *sampler)
{
    return MAX(sampler->options->stack_size + sampler->tracee->engine->arch->red_zone,
               MAX_WITHHELD_RANGE_SIZE);
}

void sampler_init(struct sampler *sampler, const struct record_options *options, struct tracee *tracee,
                  struct spool *spool)
{
    *sampler = (struct sampler){
        .options = options,
        .tracee = tracee,
        .spool = spool,
        .visits = g_hash_table_new_full(g_int64_hash, is_same_place, g_free, NULL),
        .truth = g_new0(struct noted_stack, 1),
        .answer = g_new0(struct stack, 1),
    };
    sampler->bytes = g_malloc(MAX_MEMORY_RANGES * range_capacity(sampler));
}

void sampler_deinit(struct sampler *sampler)
{
    if (!sampler->options)
        return;
    g_hash_table_unref(sampler->visits);
    g_free(sampler->bytes);
    g_free(sampler->truth);
    g_free(sampler->answer);
}

/* Adds the part of it that the snapshot lacks, up to the next range that it has. */
static void add_range(struct sampler *sampler, struct snapshot *snapshot, uint64_t start, uint64_t end)
{
    uint8_t *bytes = sampler->bytes + snapshot->range_count * range_capacity(sampler);

    for (size_t i = 0; i < snapshot->range_count;) {
        const struct memory_range *range = &snapshot->ranges[i++];

        if (start - range->address < range->size) {
            start = range->address + range->size;
            i = 0;
        }
    }
    for (size_t i = 0; i < snapshot->range_count; i++)
        if (start < snapshot->ranges[i].address && snapshot->ranges[i].size > 0)
            end = MIN(end, snapshot->ranges[i].address);

    /* Past the stack there may be memory of QEMU's own, which differs from run to run. */
    if (start < sampler->tracee->engine->stack_end)
        end = MIN(end, sampler->tracee->engine->stack_end);

    size_t size = start < end ? engine_read(sampler->tracee->engine, start, bytes, end - start) : 0;

    if (size > 0 || snapshot->range_count == 0)
        snapshot->ranges[snapshot->range_count++] = (struct memory_range){start, size, bytes};
}

static void take_snapshot(struct sampler *sampler, struct snapshot *snapshot)
{
    const struct engine *engine = sampler->tracee->engine;
    uint64_t size = sampler->options->stack_size;
    uint64_t sp = engine_sp(engine);

    snapshot->registers = engine->registers;
    snapshot->extra_count = engine->extra_count;
    memcpy(snapshot->extras, engine->extras, sizeof snapshot->extras);
    if (engine->pauth_mask)
        snapshot->extras[snapshot->extra_count++] =
            (struct extra_value){EXTRA_PAUTH_MASK, engine->pauth_mask};
    if (engine->arch->mode_bits)
        snapshot->extras[snapshot->extra_count++] = (struct extra_value){EXTRA_MODE, engine->mode};
    add_range(sampler, snapshot, sp, sp + size);
    if (!sampler->options->all_stacks)
        return;

    uint64_t others[MAX_MEMORY_RANGES - 2];
    size_t count = shadow_other_stacks(sampler->tracee->shadow, others, G_N_ELEMENTS(others));

    add_range(sampler, snapshot, sp - engine->arch->red_zone, sp);
    for (size_t i = 0; i < count; i++)
        add_range(sampler, snapshot, others[i] - engine->arch->red_zone, others[i] + size);
}

static bool can_withhold_more(const struct snapshot *snapshot, size_t given)
{
    return snapshot->range_count < MIN(given + MAX_WITHHELD_RANGES, MAX_MEMORY_RANGES);
}

/* Adds the save areas of the frames that the snapshot lacks, innermost first. Small frames share a range. */
static void add_save_areas(struct sampler *sampler, struct snapshot *snapshot, size_t given)
{
    const struct stack *truth = &sampler->truth->stack;
    unsigned in_caller = sampler->tracee->engine->arch->default_row.save_area;

    for (size_t i = 0; i + 1 < truth->count && can_withhold_more(snapshot, given);) {
        uint64_t start = truth->frames[i].sp;
        size_t first = i;

        while (i + 1 < truth->count && truth->frames[i + 1].sp >= truth->frames[i].sp &&
               truth->frames[i + 1].sp + in_caller - start <= MAX_WITHHELD_RANGE_SIZE)
            i++;
        if (i > first) {
            add_range(sampler, snapshot, start, truth->frames[i].sp + in_caller);
            continue;
        }
        i++;
        add_range(sampler, snapshot, start, start + SAVE_AREA_SIZE);
        if (can_withhold_more(snapshot, given))
            add_range(sampler, snapshot, truth->frames[i].sp - SAVE_AREA_SIZE,
                      truth->frames[i].sp + in_caller);
    }
}

/* Copies what a check of the CFI needs, and unwinders are not given. The true stack must have been noted. */
static void take_withheld(struct sampler *sampler, struct snapshot *snapshot)
{
    const struct engine *engine = sampler->tracee->engine;
    size_t given = snapshot->range_count;

    if (can_withhold_more(snapshot, given))
        add_range(sampler, snapshot, engine_sp(engine) - BELOW_SP_REACH, engine_sp(engine));
    add_save_areas(sampler, snapshot, given);
    snapshot->withheld_count = snapshot->range_count - given;
    snapshot->range_count = given;
    memcpy(snapshot->withheld, snapshot->ranges + given,
           snapshot->withheld_count * sizeof snapshot->ranges[0]);
}

static struct visits *visits_here(const struct sampler *sampler)
{
    struct visits place = {.pc = engine_pc(sampler->tracee->engine)};
    const struct loaded_module *module = modules_find(sampler->tracee->modules, place.pc);

    place.module = module ? module->serial : 0;

    struct visits *visits = g_hash_table_lookup(sampler->visits, &place);

    if (!visits)
        g_hash_table_add(sampler->visits, visits = g_memdup2(&place, sizeof place));
    return visits;
}

bool sampler_has_visits_left(const struct sampler *sampler)
{
    uint64_t most = shadow_is_in_marked_handler(sampler->tracee->shadow) ? 1 : sampler->options->visits;

    return !most || visits_here(sampler)->samples < most;
}

uint64_t sampler_samples_before_gdb(const struct sampler *sampler)
{
    if (sampler->options->gdb == ASK_SOME)
        return (ASKED_ONE_IN - sampler->first_visits % ASKED_ONE_IN) % ASKED_ONE_IN;
    return sampler->options->gdb == ASK_NONE ? UINT64_MAX : 0;
}

static bool is_gdb_asked(struct sampler *sampler, bool is_first_visit)
{
    enum record_asking asking = sampler->options->gdb;

    /* If other threads have used up the count meanwhile, GDB is asked at the next pause. */
    if (sampler->tracee->engine->is_ahead && sampler_samples_before_gdb(sampler) == 0)
        return false;
    if (asking == ASK_SOME)
        return is_first_visit && sampler->first_visits++ % ASKED_ONE_IN == 0;
    return asking == ASK_ALL || (asking == ASK_FIRST_VISITS && is_first_visit);
}

static bool ask_in_process(struct sampler *sampler, struct visits *visits, GError **error)
{
    /* A signal that has just arrived would lose its siginfo if the thread ran anything else first. */
    if (!sampler->in_process || sampler->tracee->engine->signal ||
        (visits->has_asked_in_process && sampler->options->in_process_asking != ASK_ALL))
        return true;
    visits->has_asked_in_process = true;
    return in_process_ask(sampler->in_process, sampler->spool, sampler->answer, error);
}

/* A thread that is stepped has had this done at each instruction. */
static bool note_code_of_frames(struct sampler *sampler, GError **error)
{
    const struct stack *truth = &sampler->truth->stack;

    for (size_t i = 0; !sampler->tracee->engine->live && i < truth->count; i++)
        if (!modules_note_code(sampler->tracee->modules,
                               truth->frames[i].pc - (truth->frames[i].kind == FRAME_RETURN), false, error))
            return false;
    return true;
}

bool sampler_take(struct sampler *sampler, GError **error)
{
    struct tracee *tracee = sampler->tracee;
    struct snapshot snapshot = {0};

    take_snapshot(sampler, &snapshot);
    shadow_note(tracee->shadow, sampler->truth);
    take_withheld(sampler, &snapshot);
    if (!note_code_of_frames(sampler, error))
        return false;

    struct visits *visits = visits_here(sampler);
    bool has_gdb = is_gdb_asked(sampler, visits->samples++ == 0);
    g_autoptr(GError) fault = NULL;

    if (has_gdb && !tracee_ask_gdb(tracee, sampler->answer, &fault))
        has_gdb = false;
    /* Its memory went with it, while that was being read. */
    if (!tracee->engine->live && !tracee->engine->is_ahead && !engine_thread_lives(tracee->engine))
        return true;
    if (!spool_add_sample(sampler->spool, tracee->modules->pid, tracee_recorded_tid(tracee), &snapshot,
                          sampler->truth, error))
        return false;
    sampler->count++;
    if (fault) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return false;
    }
    return (!has_gdb || spool_add_answer(sampler->spool, "gdb", sampler->answer, error)) &&
           ask_in_process(sampler, visits, error);
}
