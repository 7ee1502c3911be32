/* Audits any bytes as an ELF file, and checks that the findings hold exactly what is not proved. */
#include "harness/audit/findings.h"
#include "pytest/perf/fuzz_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = fuzz_input_path(bytes, size);
    bool is_file_at_fault;
    g_autoptr(auditor_t) auditor = audit_file("/input", path, NULL, &is_file_at_fault, NULL);

    g_assert_true(auditor || is_file_at_fault);
    if (!auditor)
        return 0;

    struct audited_file *file = audit_results(auditor, path, NULL);
    const uint64_t *counts = file->instructions->counts;
    uint64_t listed = 0;

    list_foreach (const struct audit_finding, finding, file->findings) {
        g_assert_true(finding->start < finding->end);
        listed += strcmp(finding->table, "dwarf") == 0 ? finding->instructions : 0;
    }
    g_assert_true(listed == counts[AUDIT_REFUTED] + counts[AUDIT_UNDECIDED] + counts[AUDIT_NO_CFI]);
    part_release(file);
    return 0;
}
