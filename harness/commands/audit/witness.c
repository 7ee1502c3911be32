#include "harness/commands/audit/witness.h"

#include <gelf.h>

#include "harness/audit/mend.h"
#include "harness/check/checker.h"
#include "harness/check/judge/row_check.h"
#include "harness/check/judge/row_step.h"
#include "harness/system/message.h"

#define MAX_CONTRADICTIONS 20

enum sighting {
    SEEN = 1,
    SEEN_WRONG = 2,
    SEEN_UNCALLED = 4, /* in a frame that no call has made, as a thread's first is */
    SEEN_CONTRADICTED = 8,
};

struct witnessed {
    struct auditor *auditor; /* NULL for a file that cannot be audited */
    struct audited_file *file;
    bool owns_auditor;
    GHashTable *sightings[AUDITED_COUNT]; /* an instruction's address to a set of enum sighting */
};

struct witness {
    bool audits_all;
    char *const *functions;
    struct results *results;
    GHashTable *by_identity;
    GHashTable *by_file; /* the same, or NULL, by the struct module_file of the current capture */
    const char *capture;
    GError *error;
};

static struct witnessed *witnessed_create(struct auditor *auditor, struct audited_file *file,
                                          bool owns_auditor)
{
    struct witnessed *witnessed = g_new(struct witnessed, 1);

    *witnessed = (struct witnessed){
        auditor, file, owns_auditor, {g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)}};
    return witnessed;
}

static void witnessed_destroy(gpointer data)
{
    struct witnessed *witnessed = data;

    for (enum audited_table table = 0; table < AUDITED_COUNT; table++)
        g_hash_table_unref(witnessed->sightings[table]);
    if (witnessed->owns_auditor)
        auditor_destroy(witnessed->auditor);
    g_free(witnessed);
}

/* A build ID would not tell a file from a copy whose tables have been changed since. */
static char *identify(const struct module *module)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    size_t size;
    const guchar *bytes = (const guchar *)elf_rawfile(module_elf(module), &size);
    GElf_Ehdr header = {0};

    gelf_getehdr(module_elf(module), &header);

    uint64_t headers_size = header.e_ehsize + (uint64_t)header.e_phnum * header.e_phentsize;

    for (size_t i = 0; i < module->layout.segment_count; i++) {
        const struct segment *segment = &module->layout.segments[i];
        uint64_t start = MAX(segment->file_offset, headers_size),
                 end = MIN(segment->file_offset + segment->file_size, size);

        /* Stripping changes the headers, and drops the padding that ld 2.40 leaves after .sframe. */
        while (start < end && !bytes[end - 1])
            end--;
        if (start < end)
            g_checksum_update(checksum, bytes + start, end - start);
    }
    return g_strdup(g_checksum_get_string(checksum));
}

static struct witnessed *audit_module(struct witness *witness, const struct module *module, const char *root)
{
    g_autoptr(GError) error = NULL;
    bool is_file_at_fault;
    struct auditor *auditor =
        audit_file(module->layout.name, module->layout.path, root, &is_file_at_fault, &error);
    struct audited_file *file =
        auditor ? audit_results(auditor, module->layout.path, witness->functions) : NULL;

    if (file)
        list_add(&witness->results->files, file, part_release);
    else if (is_file_at_fault)
        texts_add(&witness->results->skipped, "%s", error->message);
    else if (!witness->error)
        witness->error = g_steal_pointer(&error);
    return witnessed_create(auditor, file, true);
}

static struct witnessed *witnessed_of(struct witness *witness, const struct module *module, const char *root)
{
    gpointer witnessed = NULL;

    if (!module || module->layout.kind != MODULE_ELF ||
        g_hash_table_lookup_extended(witness->by_file, module->file, NULL, &witnessed))
        return witnessed;

    g_autofree char *identity = identify(module);

    witnessed = g_hash_table_lookup(witness->by_identity, identity);
    if (!witnessed && witness->audits_all)
        g_hash_table_insert(witness->by_identity, g_steal_pointer(&identity),
                            witnessed = audit_module(witness, module, root));
    g_hash_table_insert(witness->by_file, module->file, witnessed);
    return witnessed;
}

/* What a location holds in a true frame. Returns false if execution does not show that. */
static bool read_location(const struct walk_setting *setting, uint32_t frame, struct location location,
                          uint64_t *value)
{
    const struct sample *sample = setting->sample;
    const struct arch *arch = sample->arch;
    bool is_from_cfa = location.base == LOCATION_BASE_CFA;

    if (frame == 0 && !is_from_cfa)
        *value = sample->snapshot.registers.value[location.base];
    else if (!frame_value(arch, setting->reference, frame + is_from_cfa,
                          is_from_cfa ? arch_sp(arch) : location.base, value))
        return false;
    *value = arch_word(arch, *value + location.offset);
    if (location.kind == LOCATION_SLOT && !snapshot_read_word(&sample->snapshot, arch, *value, value))
        return false;
    *value = arch_word(arch, *value + location.addend);
    return true;
}

/* The name of a column whose value is not where the audit says, or NULL. */
static const char *find_misplaced(const struct walk_setting *setting, uint32_t frame,
                                  const struct fault *fault)
{
    const struct arch *arch = setting->sample->arch;

    if (fault->has_no_caller)
        return audit_column_name(arch, arch_pc(arch));
    for (uint64_t left = fault->wrong & arch_all_registers(arch); left; left &= left - 1) {
        unsigned column = __builtin_ctzll(left);
        uint64_t wanted, value;

        if (fault->locations[column].kind &&
            frame_value(arch, setting->reference, frame + 1, column, &wanted) &&
            read_location(setting, frame, fault->locations[column], &value) &&
            (column == arch_pc(arch) ? plain_address(setting->sample, value) : value) != wanted)
            return audit_column_name(arch, column);
    }
    return NULL;
}

/* The audit takes each function to be called, but for the one where the process starts. */
static bool is_uncalled(const struct binary *binary, const struct stack *reference, uint32_t frame,
                        uint64_t address)
{
    if (frame + 1 < reference->count)
        return reference->frames[frame].kind == FRAME_TRAMPOLINE ||
               reference->frames[frame + 1].kind == FRAME_INTERRUPTED;
    return binary_region_at(binary, address) != binary_region_at(binary, binary->file->entry);
}

static void compare_frame(struct witness *witness, struct witnessed *witnessed, enum audited_table table,
                          struct walk *walk, uint32_t frame, uint64_t address)
{
    const struct walk_setting *setting = walk->setting;
    enum standing standing = audit_standing(witnessed->auditor, table, address);
    struct row_check check =
        standing == STANDING_NO_CFI ? (struct row_check){.unchecked = ""} : check_row(walk, frame);
    bool is_wrong = check.fault.cause == CAUSE_BAD_CFI;
    unsigned seen = GPOINTER_TO_UINT(
                 g_hash_table_lookup(witnessed->sightings[table], GSIZE_TO_POINTER(address))),
             before = seen;
    const char *misplaced = NULL;

    /* SFrame before version 3 cannot mark the process's start either. */
    if (is_uncalled(witnessed->auditor->binary, setting->reference, frame, address) ||
        (table == AUDITED_SFRAME && frame + 1 == setting->reference->count)) {
        seen |= is_wrong ? SEEN_UNCALLED : 0;
    } else {
        if (standing == STANDING_REFUTED && frame + 1 < setting->reference->count)
            misplaced = find_misplaced(setting, frame, audit_fault(witnessed->auditor, table, address));
        seen |= (is_wrong          ? SEEN | SEEN_WRONG
                 : check.unchecked ? 0
                                   : SEEN) |
                (misplaced || (is_wrong && standing == STANDING_PROVED) ? SEEN_CONTRADICTED : 0);
    }
    if (seen == before)
        return;
    g_hash_table_insert(witnessed->sightings[table], GSIZE_TO_POINTER(address), GUINT_TO_POINTER(seen));

    struct audit_witness *against = witnessed->file->against =
        witnessed->file->against ?: part_new(&audit_witness_schema);
    g_autofree char *capture = shell_word(witness->capture);

    if (seen & ~before & SEEN_CONTRADICTED && list_length(against->contradictions) < MAX_CONTRADICTIONS)
        texts_add(
            &against->contradictions,
            "0x%" PRIx64
            " (%s) is %s%s%s, which is a bug of the audit; see frame %u of `unwindiff explain %s %" PRIu64
            "`",
            address, table_kind_name(audited_kind(table)),
            misplaced ? "refuted, but execution shows " : "proved, but execution shows its row wrong",
            misplaced ?: "", misplaced ? " elsewhere" : "", frame, capture, setting->sample->index);
}

static void compare_sample(struct witness *witness, struct checker *checker, enum audited_table table)
{
    struct walk_setting setting = checker_setting(checker, NULL);
    struct walk walk;

    setting.tables = audited_kind(table);
    setting.answer = setting.reference;
    walk_start(&walk, &setting);
    for (uint32_t frame = 0; frame < setting.reference->count; frame++) {
        uint64_t pc = frame_lookup_address(&setting.reference->frames[frame]);
        const struct module *module = address_space_find(setting.sample->space, pc);
        struct witnessed *witnessed = witnessed_of(witness, module, input_symfs(checker->input));

        if (!witnessed || !witnessed->auditor || !witnessed->auditor->binary->entries[table]->len)
            continue;

        uint64_t address = binary_instruction_at(witnessed->auditor->binary,
                                                 arch_word(setting.sample->arch, pc - module->layout.bias));

        compare_frame(witness, witnessed, table, &walk, frame, address);
    }
}

static bool compare_capture(struct witness *witness, const char *path, GError **error)
{
    g_autoptr(input_t) input = input_open(path, NULL, error);
    struct checker_options options = {.unwinders = (char *[]){NULL}};
    const struct sample *sample;

    if (!input)
        return false;
    if (!input_has_truth(input))
        return fail(error, "%s has no true stacks; --against takes a capture of `unwindiff record`", path);

    g_autoptr(checker_t) checker = checker_open(input, &options, error);

    witness->capture = path;
    g_hash_table_remove_all(witness->by_file);
    while (checker && input_next(input, &sample, error)) {
        if (!sample)
            return true;
        if (!sample->arch)
            continue;
        if (!checker_judge(checker, sample, error))
            return false;
        for (enum audited_table table = 0; table < AUDITED_COUNT; table++)
            compare_sample(witness, checker, table);
        if (witness->error)
            g_propagate_error(error, witness->error);
        if (witness->error || !checker_cross_check_worked(checker, error))
            return false;
        if (progress_due())
            progress_show("comparing sample %" PRIu64 " of %s", sample->index, path);
    }
    return false;
}

static void count_sightings(G_GNUC_UNUSED gpointer identity, gpointer data, gpointer has_any)
{
    const struct witnessed *witnessed = data;
    struct audit_witness *against = witnessed->file ? witnessed->file->against : NULL;
    gpointer address, value;
    GHashTableIter each;

    for (enum audited_table table = 0; against && table < AUDITED_COUNT; table++) {
        *(bool *)has_any = true;
        for (g_hash_table_iter_init(&each, witnessed->sightings[table]);
             g_hash_table_iter_next(&each, &address, &value);) {
            enum standing standing = audit_standing(witnessed->auditor, table, GPOINTER_TO_SIZE(address));
            unsigned seen = GPOINTER_TO_UINT(value);
            bool is_wrong = seen & SEEN_WRONG;

            if (!(seen & SEEN)) {
                against->not_called += !!(seen & SEEN_UNCALLED);
            } else if (standing == STANDING_PROVED) {
                against->proved++;
            } else {
                *(standing == STANDING_REFUTED ? &against->refuted : &against->undecided) += 1;
                *(standing == STANDING_REFUTED ? &against->refuted_and_wrong
                                               : &against->undecided_and_wrong) += is_wrong;
            }
        }
    }
}

bool audit_against(char *const *captures, const GPtrArray *jobs, char *const *functions,
                   struct results *results, GError **error)
{
    g_autoptr(GHashTable) by_identity =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, witnessed_destroy);
    g_autoptr(GHashTable) by_file = g_hash_table_new(NULL, NULL);
    struct witness witness = {.audits_all = !jobs->len,
                              .functions = functions,
                              .results = results,
                              .by_identity = by_identity,
                              .by_file = by_file};
    bool has_any = false;

    list_foreach (const struct audit_job, job, jobs)
        if (job->auditor)
            g_hash_table_insert(by_identity, identify(job->auditor->binary->module),
                                witnessed_create(job->auditor, job->file, false));
    for (; *captures; captures++)
        if (!compare_capture(&witness, *captures, error))
            return false;
    progress_clear();
    g_hash_table_foreach(by_identity, count_sightings, &has_any);
    return has_any || !list_length(results->files) ||
           fail(error,
                "the captures have no frame under CFI in these builds of the files, so nothing was compared");
}
