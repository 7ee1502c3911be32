#include "harness/views/terminal/parts.h"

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

static const char *explain_reason(const char *reason)
{
    static const char *const texts[][2] = {
        {"unknown-stack", "execution did not show the caller"},
        {"gdb-frames", "the caller is GDB's, after a distant start: record from further out"},
        {"no-execution", "only execution can show a row to be wrong: use `unwindiff run`"},
        {"dump-limit",
         "the row reads memory that the capture lacks: record with --all-stacks or a larger --stack-size"},
        {"red-zone", "the row reads memory below SP that the capture lacks: record it again"},
        {"popped-slot", "the row names a slot below SP, which a signal may overwrite"},
        {"missing-module", "the file is missing"},
        {"jit", "the code is in no file"},
        {"callee-cfi", "the row needs a value that a callee's CFI has lost"},
        {"equal-values",
         "a register with no rule is overwritten, with a value that happened to be the old one"},
        {"no-disassembly", "objdump is missing, or cannot read the file"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (strcmp(texts[i][0], reason) == 0)
            return texts[i][1];
    return "";
}

static void print_unchecked(const json_t *entry)
{
    const char *reason;
    size_t index;
    json_t *member;

    json_object_foreach (json_object_get(entry, "samples_not_checked"), reason, member)
        line(NULL, "  not checked %7lld  %-14s  %s", (long long)json_integer_value(member), reason,
             explain_reason(reason));
    json_array_foreach (json_object_get(entry, "overwrites"), index, member)
        line(NULL, "    %s is overwritten in %s at %s: %s", text_of(member, "register"),
             text_of(member, "symbol"), text_of(member, "offset"), text_of(member, "text"));
    if (member_count(entry, "left_out"))
        line(NULL, "  %lld more samples had no frame there", (long long)member_count(entry, "left_out"));
    if (member_count(entry, "left_out_in_doubt"))
        line(NULL, "  %lld of those have outer frames that are not known",
             (long long)member_count(entry, "left_out_in_doubt"));
}

void print_cfi(const json_t *entry, bool all_findings)
{
    const json_t *findings = json_object_get(entry, "findings");
    long long checked = member_count(entry, "samples_checked"), wrong = member_count(entry, "samples_wrong");
    long long unchecked = member_count(entry, "samples") - checked - wrong;
    const char *conclusion = unchecked ? "not wholly checked" : "no fault found";
    size_t index;
    json_t *function;

    line(BOLD, "CFI of %s: %s on %lld samples (%lld checked and right, %lld wrong, %lld not checked)",
         text_of(entry, "only"), json_array_size(findings) ? "faults found" : conclusion,
         (long long)member_count(entry, "samples"), checked, wrong, unchecked);
    print_findings(findings, all_findings);
    print_unchecked(entry);
    json_array_foreach (json_object_get(entry, "never_ran"), index, function)
        print_never_ran(function);
    putchar('\n');
}
