#include "harness/audit/audit.h"

#include "harness/audit/piece.h"
#include "harness/audit/survey.h"
#include "harness/system/interrupt.h"
#include "harness/system/sort.h"

#define MAX_KEPT_ROWS 16384

static void audit_inner_entries(struct auditor *auditor)
{
    while (auditor->inner_entries->len) {
        g_autoptr(GArray) batch = auditor->inner_entries;
        const uint64_t *addresses = (const uint64_t *)batch->data;

        auditor->inner_entries = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        g_array_sort(batch, compare_addresses);
        for (size_t first = 0, next = 0; first < batch->len; first = next) {
            const struct region *region = binary_region_at(auditor->binary, addresses[first]);

            while (next < batch->len && addresses[next] < region->end)
                next++;
            audit_entries(auditor, addresses + first, next - first);
        }
    }
}

static void fill(const struct binary *binary, enum audited_table table, uint64_t start, uint64_t end,
                 enum standing standing)
{
    const struct code *code = binary_code_at(binary, start);

    if (start < end)
        memset(code->standings[table] + (start - code->start), standing, end - start);
}

static void mark_uncovered(const struct binary *binary, enum audited_table table, const struct code *code)
{
    GArray *entries = binary->entries[table];
    uint64_t covered = code->start, end = code->start + code->size;

    for (size_t i = code->start ? count_at_or_below(entries, code->start - 1) : 0; i < entries->len; i++) {
        const struct table_entry *entry = &g_array_index(entries, struct table_entry, i);

        if (entry->start >= end)
            break;
        fill(binary, table, covered, entry->start,
             binary->has_unread_entries ? STANDING_UNREADABLE : STANDING_NO_CFI);
        covered = MAX(covered, entry->start + MIN(entry->size, end - entry->start));
    }
    fill(binary, table, covered, end, binary->has_unread_entries ? STANDING_UNREADABLE : STANDING_NO_CFI);
}

static bool audit_regions(struct auditor *auditor, GError **error)
{
    const struct binary *binary = auditor->binary;
    const struct region *regions = (const struct region *)binary->regions->data;

    audit_process_start(auditor);
    for (guint i = 0; i < binary->regions->len; i++) {
        if (!interrupt_check(error))
            return false;
        if (g_hash_table_size(binary->rows) > MAX_KEPT_ROWS)
            g_hash_table_remove_all(binary->rows);
        audit_region(auditor, &regions[i]);
    }
    for (guint i = 0; i < binary->regions->len; i++)
        if (!(*code_mark(regions[i].code, region_first_instruction(&regions[i])) & MARK_REACHED))
            audit_orphan(auditor, &regions[i]);
    audit_inner_entries(auditor);
    for (enum audited_table table = 0; table < AUDITED_COUNT; table++) {
        for (guint i = 0; i < binary->codes->len; i++)
            if (g_array_index(binary->codes, struct code, i).standings[table])
                mark_uncovered(binary, table, &g_array_index(binary->codes, struct code, i));
        sort_unless_sorted(auditor->faults[table], compare_addresses);
    }
    return true;
}

struct auditor *audit_file(const char *name, const char *path, const char *sysroot, bool *is_file_at_fault,
                           GError **error)
{
    struct binary *binary = binary_open(name, path, sysroot, error);

    *is_file_at_fault = !binary;
    if (!binary)
        return NULL;

    g_autoptr(auditor_t) auditor = g_new(struct auditor, 1);

    auditor->binary = binary;
    auditor->helpers = g_hash_table_new(NULL, NULL);
    auditor->inner_entries = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (enum audited_table table = 0; table < AUDITED_COUNT; table++)
        auditor->faults[table] = g_array_new(FALSE, FALSE, sizeof(struct fault));
    if (!(binary->decoder = decoder_create(binary->arch, binary->code_end - binary->low, error)))
        return NULL;
    survey_binary(binary);
    return audit_regions(auditor, error) ? g_steal_pointer(&auditor) : NULL;
}

void auditor_destroy(struct auditor *auditor)
{
    if (!auditor)
        return;
    for (enum audited_table table = 0; table < AUDITED_COUNT; table++)
        g_array_unref(auditor->faults[table]);
    g_array_unref(auditor->inner_entries);
    g_hash_table_unref(auditor->helpers);
    binary_close(auditor->binary);
    g_free(auditor);
}

enum standing audit_standing(const struct auditor *auditor, enum audited_table table, uint64_t address)
{
    const struct code *code = binary_code_at(auditor->binary, address);
    enum standing standing =
        code && code->standings[table] ? code->standings[table][address - code->start] : STANDING_NO_CFI;

    if (standing != STANDING_UNREACHED)
        return standing;

    const struct region *region = binary_region_at(auditor->binary, address);

    if (region && region->has_unknown_instruction)
        return STANDING_UNKNOWN_INSTRUCTION;
    return region && region->has_unknown_jump ? STANDING_UNKNOWN_JUMP : STANDING_UNREACHED;
}

const struct fault *audit_fault(const struct auditor *auditor, enum audited_table table, uint64_t address)
{
    size_t count = count_at_or_below(auditor->faults[table], address);

    if (!count || audit_standing(auditor, table, address) != STANDING_REFUTED)
        return NULL;
    return &g_array_index(auditor->faults[table], struct fault, count - 1);
}
