#include "harness/results/terminal_parts.h"

static void print_never_ran(const json_t *function)
{
    const json_t *instructions = json_object_get(function, "instructions");
    size_t index;
    json_t *instruction;

    if (json_array_size(instructions))
        line(NULL, "  never ran, so not checked, in %s:", text_of(function, "symbol"));
    else
        line(NULL, "  every instruction of %s ran", text_of(function, "symbol"));
    json_array_foreach (instructions, index, instruction)
        line(NULL, "    %s  %s", text_of(instruction, "offset"), text_of(instruction, "text"));
}

void print_cfi(const json_t *entry, bool all_findings)
{
    const json_t *findings = json_object_get(entry, "findings");
    size_t index;
    json_t *function;

    if (!json_is_true(json_object_get(entry, "checked")))
        return;
    line(BOLD, "CFI of %s: %s on %lld samples (%lld had no frame there)", text_of(entry, "only"),
         json_array_size(findings) ? "faults found" : "no fault found",
         (long long)member_count(entry, "samples"), (long long)member_count(entry, "left_out"));
    print_findings(findings, all_findings);
    json_array_foreach (json_object_get(entry, "never_ran"), index, function)
        print_never_ran(function);
    putchar('\n');
}
