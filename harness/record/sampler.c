#include "harness/record/sampler.h"

static size_t range_capacity(const struct sampler *sampler)
{
    return sampler->options->stack_size + sampler->tracee->engine->arch->red_zone;
}

void sampler_init(struct sampler *sampler, const struct record_options *options, struct tracee *tracee,
                  struct spool *spool)
{
    *sampler = (struct sampler){
        .options = options,
        .tracee = tracee,
        .spool = spool,
        .gdb_visits = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .in_process_visits = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .truth = g_new0(struct noted_stack, 1),
        .answer = g_new0(struct stack, 1),
    };
    sampler->bytes = g_malloc(MAX_MEMORY_RANGES * range_capacity(sampler));
}

void sampler_deinit(struct sampler *sampler)
{
    if (!sampler->options)
        return;
    g_hash_table_unref(sampler->gdb_visits);
    g_hash_table_unref(sampler->in_process_visits);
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
    add_range(sampler, snapshot, sp, sp + size);
    if (!sampler->options->all_stacks)
        return;

    uint64_t others[MAX_MEMORY_RANGES - 2];
    size_t count = shadow_other_stacks(sampler->tracee->shadow, others, G_N_ELEMENTS(others));

    add_range(sampler, snapshot, sp - engine->arch->red_zone, sp);
    for (size_t i = 0; i < count; i++)
        add_range(sampler, snapshot, others[i] - engine->arch->red_zone, others[i] + size);
}

/* Code that was loaded in place of other code has not been visited. */
static bool is_asked(const struct sampler *sampler, enum record_asking asking, GHashTable *visits,
                     uint64_t pc)
{
    if (asking != ASK_FIRST_VISITS)
        return asking == ASK_ALL;

    const struct loaded_module *module = modules_find(&sampler->tracee->modules, pc);
    gpointer serial = GSIZE_TO_POINTER(module ? module->serial : 0), visited;

    if (g_hash_table_lookup_extended(visits, &pc, NULL, &visited) && visited == serial)
        return false;
    g_hash_table_insert(visits, g_memdup2(&pc, sizeof pc), serial);
    return true;
}

bool sampler_take(struct sampler *sampler, GError **error)
{
    struct tracee *tracee = sampler->tracee;
    uint32_t tid = RECORDED_PID + (tracee->engine->thread != tracee->engine->process);
    uint64_t pc = engine_pc(tracee->engine);
    struct snapshot snapshot = {0};

    take_snapshot(sampler, &snapshot);
    shadow_note(tracee->shadow, sampler->truth);
    if (!spool_add_sample(sampler->spool, tid, &snapshot, sampler->truth, error))
        return false;
    sampler->count++;
    if (is_asked(sampler, sampler->options->gdb, sampler->gdb_visits, pc) &&
        !(tracee_ask_gdb(tracee, sampler->answer, error) &&
          spool_add_answer(sampler->spool, "gdb", sampler->answer, error)))
        return false;
    /* A signal that has just arrived would lose its siginfo if the thread ran anything else first. */
    if (!sampler->in_process || tracee->engine->signal ||
        !is_asked(sampler, sampler->options->in_process_asking, sampler->in_process_visits, pc))
        return true;
    return in_process_ask(sampler->in_process, sampler->spool, sampler->answer, error);
}
