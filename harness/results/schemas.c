/* The results in JSON. These names are a released interface: docs/results.md lists them. */
#include "harness/results/audits.h"
#include "harness/results/field_types.h"

/* Each schema first defines PART as its struct. */
#define NAMED(name, member, type, presence, schema)                                         \
    {                                                                                       \
        name, offsetof(PART, member), sizeof(typeof(((PART *)NULL)->member)), &type##_type, \
            FIELD_##presence, schema                                                        \
    }
#define FIELD(member, type, presence) NAMED(#member, member, type, presence, NULL)
#define NESTED(member, type, presence, inner) NAMED(#member, member, type, presence, &inner##_schema)
#define SCHEMA(name, noun, ...) \
    const struct schema name##_schema = {noun, sizeof(PART), (const struct field[]){__VA_ARGS__, {0}}}

/* clang-format off */
#define PART struct pair
SCHEMA(pair, "label",
    FIELD(name, text, USUAL),
    FIELD(text, text, USUAL));

#undef PART
#define PART struct example_slot
SCHEMA(example_slot, "slot",
    FIELD(name, text, USUAL),
    FIELD(address, address, USUAL),
    FIELD(value, optional_address, USUAL));

#undef PART
#define PART struct example_stack
SCHEMA(example_stack, "stack",
    FIELD(name, text, USUAL),
    FIELD(stop, text, USUAL),
    FIELD(depth, count, USUAL),
    FIELD(first, count, USUAL),
    FIELD(frames, json_value, USUAL));

#undef PART
#define PART struct example
SCHEMA(example, "example",
    FIELD(sample, count, USUAL),
    FIELD(sentence, text, USUAL),
    FIELD(frame, count, USUAL),
    FIELD(blamed_frame, count, USUAL),
    FIELD(offset, address, USUAL),
    FIELD(row, text, USUAL),
    NESTED(slots, parts, USUAL, example_slot),
    NESTED(stacks, parts, USUAL, example_stack));

#undef PART
#define PART struct blamed_address
SCHEMA(blamed_address, "address",
    FIELD(offset, address, USUAL),
    NAMED("return", is_return, flag, USUAL, NULL),
    FIELD(count, count, USUAL));

#undef PART
#define PART struct failed_steps
SCHEMA(failed_steps, "set of steps",
    FIELD(features, texts, REQUIRED),
    FIELD(places, count, REQUIRED),
    FIELD(ranges, ranges, REQUIRED),
    FIELD(shallowest_sample, count, REQUIRED),
    FIELD(depth, count, USUAL),
    FIELD(expected, text, SPARSE));

#undef PART
#define PART struct finding
SCHEMA(finding, "finding",
    FIELD(id, text, REQUIRED),
    FIELD(outcome, outcome, REQUIRED),
    FIELD(cause, cause, REQUIRED),
    FIELD(module, text, REQUIRED),
    FIELD(module_path, text, USUAL),
    FIELD(module_file, text, USUAL),
    FIELD(symbol, text, REQUIRED),
    FIELD(function_start, optional_address, SPARSE),
    FIELD(function_size, count, SPARSE),
    FIELD(count, count, REQUIRED),
    FIELD(first_sample, count, REQUIRED),
    FIELD(ranges, ranges, REQUIRED),
    NESTED(addresses, parts, USUAL, blamed_address),
    FIELD(registers, texts, USUAL),
    FIELD(excuses, texts, SPARSE),
    FIELD(circumstances, circumstances, USUAL),
    NESTED(steps, parts, SPARSE, failed_steps),
    FIELD(fails, flag, USUAL),
    FIELD(expected, text, SPARSE),
    FIELD(command, text, USUAL),
    NESTED(example, part, SPARSE, example),
    NESTED(audit, part, SPARSE, audit_finding));

#undef PART
#define PART struct right_values_group
SCHEMA(right_values_group, "group of right values",
    NAMED("frames", values.frames, count, REQUIRED, NULL),
    NAMED("stack_pointers", values.stack_pointers, count, REQUIRED, NULL),
    NAMED("registers", values.registers, count, REQUIRED, NULL),
    NAMED("wrong_registers", values.wrong_registers, count, SPARSE, NULL),
    FIELD(ranges, ranges, REQUIRED));

#undef PART
#define PART struct run
SCHEMA(run, "run",
    FIELD(input, text, REQUIRED),
    FIELD(symfs, text, SPARSE),
    FIELD(capture_hash, text, USUAL),
    FIELD(target, text, USUAL),
    FIELD(kind, text, USUAL),
    FIELD(labels, text_pairs, USUAL),
    FIELD(qemu, text, SPARSE),
    FIELD(arch, text, REQUIRED),
    FIELD(unwinder, text, REQUIRED),
    FIELD(unwinder_version, text, REQUIRED),
    FIELD(unwinder_spec, text, USUAL),
    FIELD(api, text, USUAL),
    FIELD(emulated, flag, USUAL),
    FIELD(requested, optional_flag, SPARSE),
    FIELD(reference, text, REQUIRED),
    FIELD(system_library, optional_flag, SPARSE),
    FIELD(unsupported, text, SPARSE),
    FIELD(outer_frames_from_gdb, count, SPARSE),
    FIELD(samples, count, REQUIRED),
    FIELD(outcomes, outcome_counts, REQUIRED),
    FIELD(causes, cause_counts, USUAL),
    FIELD(correct_ranges, ranges, REQUIRED),
    FIELD(frames_checked, count, USUAL),
    FIELD(stack_pointers_checked, count, USUAL),
    FIELD(registers_checked, count, USUAL),
    NESTED(findings, parts, REQUIRED, finding),
    NESTED(right_values, parts, SPARSE, right_values_group),
    FIELD(features, texts, SPARSE),
    FIELD(passed_steps, count_pairs, SPARSE),
    FIELD(advisory, text, SPARSE),
    FIELD(passed, optional_flag, SPARSE));

#undef PART
#define PART struct share
SCHEMA(cause_share, "cause",
    FIELD(cause, text, REQUIRED),
    FIELD(share, share, USUAL));

SCHEMA(module_share, "module",
    FIELD(module, text, REQUIRED),
    FIELD(cause, text, REQUIRED),
    FIELD(share, share, USUAL));

SCHEMA(thread_share, "thread",
    FIELD(pid, count, USUAL),
    FIELD(tid, count, USUAL),
    FIELD(command, text, USUAL),
    FIELD(share, share, USUAL),
    FIELD(complete, share, USUAL));

#undef PART
#define PART struct completeness
SCHEMA(completeness, "completeness",
    FIELD(input, text, REQUIRED),
    FIELD(unwinder, text, REQUIRED),
    FIELD(without_user_registers, count, USUAL),
    FIELD(gdb_selection, text, USUAL),
    FIELD(samples, count, USUAL),
    FIELD(complete, share, USUAL),
    NESTED(causes, parts, USUAL, cause_share),
    NESTED(modules, parts, USUAL, module_share),
    NESTED(threads, parts, USUAL, thread_share),
    FIELD(advice, texts, USUAL));

#undef PART
#define PART struct listed_instruction
SCHEMA(listed_instruction, "instruction",
    FIELD(offset, address, USUAL),
    FIELD(text, text, REQUIRED));

#undef PART
#define PART struct unrun_code
SCHEMA(unrun_code, "function",
    FIELD(module, text, USUAL),
    FIELD(symbol, text, REQUIRED),
    NESTED(instructions, parts, USUAL, listed_instruction),
    NESTED(audit, part, SPARSE, audit_counts));

#undef PART
#define PART struct overwrite
SCHEMA(overwrite, "overwrite",
    FIELD(module, text, USUAL),
    FIELD(symbol, text, REQUIRED),
    NAMED("register", register_name, text, REQUIRED, NULL),
    FIELD(offset, address, USUAL),
    FIELD(text, text, REQUIRED));

#undef PART
#define PART struct cfi_check
SCHEMA(cfi_check, "check of CFI",
    FIELD(checked, flag, USUAL),
    FIELD(input, text, REQUIRED),
    FIELD(arch, text, REQUIRED),
    FIELD(only, text, REQUIRED),
    FIELD(all_code, flag, USUAL),
    FIELD(samples, count, USUAL),
    FIELD(left_out, count, USUAL),
    FIELD(left_out_in_doubt, count, USUAL),
    FIELD(samples_checked, optional_count, SPARSE),
    FIELD(samples_wrong, optional_count, SPARSE),
    FIELD(samples_not_checked, count_pairs, SPARSE),
    NESTED(findings, parts, USUAL, finding),
    NESTED(overwrites, parts, USUAL, overwrite),
    NESTED(never_ran, parts, USUAL, unrun_code));

#undef PART
#define PART struct change
SCHEMA(change, "change",
    FIELD(change, text, SPARSE),
    FIELD(input, text, REQUIRED),
    FIELD(arch, text, REQUIRED),
    FIELD(unwinder, text, REQUIRED),
    NAMED("id", finding.id, text, USUAL, NULL),
    NAMED("outcome", finding.outcome, outcome, REQUIRED, NULL),
    NAMED("cause", finding.cause, cause, USUAL, NULL),
    NAMED("module", finding.module, text, USUAL, NULL),
    NAMED("symbol", finding.symbol, text, USUAL, NULL),
    NAMED("count", finding.count, count, USUAL, NULL),
    NAMED("first_sample", finding.first_sample, count, USUAL, NULL),
    NAMED("ranges", finding.ranges, ranges, REQUIRED, NULL));

#undef PART
#define PART struct group_example
SCHEMA(group_example, "example",
    FIELD(input, text, REQUIRED),
    FIELD(arch, text, REQUIRED),
    FIELD(sample, count, USUAL),
    FIELD(depth, count, SPARSE),
    FIELD(module, text, REQUIRED),
    FIELD(symbol, text, REQUIRED),
    FIELD(command, text, USUAL));

#undef PART
#define PART struct failure_group
SCHEMA(group, "group",
    FIELD(id, text, REQUIRED),
    FIELD(unwinder, text, REQUIRED),
    FIELD(unwinder_version, text, REQUIRED),
    FIELD(sentence, text, REQUIRED),
    FIELD(features, texts, USUAL),
    FIELD(architectures, texts, USUAL),
    FIELD(outcomes, texts, USUAL),
    FIELD(causes, texts, USUAL),
    FIELD(count, count, USUAL),
    FIELD(failed_places, count, USUAL),
    FIELD(passed_places, count, USUAL),
    FIELD(fails, flag, USUAL),
    NAMED("regression", is_regression, flag, SPARSE, NULL),
    FIELD(expected, text, SPARSE),
    NESTED(example, part, REQUIRED, group_example),
    NESTED(findings, parts, USUAL, change));

#undef PART
#define PART struct baseline
SCHEMA(baseline, "baseline",
    NAMED("broken", changes[CHANGE_BROKEN], parts, USUAL, &change_schema),
    NAMED("worse", changes[CHANGE_WORSE], parts, USUAL, &change_schema),
    NAMED("better", changes[CHANGE_BETTER], parts, USUAL, &change_schema),
    NAMED("fixed", changes[CHANGE_FIXED], parts, USUAL, &change_schema),
    NAMED("still_failing", changes[CHANGE_STILL_FAILING], parts, USUAL, &change_schema),
    FIELD(no_longer_judged, count, USUAL),
    FIELD(by_verdict_alone, count, USUAL),
    FIELD(claiming_less, count, USUAL));

#undef PART
#define PART struct audit_counts
SCHEMA(audit_counts, "count of instructions",
    NAMED("proved", counts[AUDIT_PROVED], count, USUAL, NULL),
    NAMED("refuted", counts[AUDIT_REFUTED], count, USUAL, NULL),
    NAMED("undecided", counts[AUDIT_UNDECIDED], count, USUAL, NULL),
    NAMED("no-cfi", counts[AUDIT_NO_CFI], count, USUAL, NULL));

#undef PART
#define PART struct audit_finding
SCHEMA(audit_finding, "finding",
    FIELD(id, text, REQUIRED),
    FIELD(verdict, text, REQUIRED),
    FIELD(table, text, USUAL),
    FIELD(symbol, text, REQUIRED),
    FIELD(start, address, REQUIRED),
    FIELD(end, address, REQUIRED),
    FIELD(instructions, count, USUAL),
    FIELD(reason, text, SPARSE),
    NAMED("register", register_name, text, USUAL, NULL),
    FIELD(declared, text, USUAL),
    FIELD(actual, text, USUAL),
    FIELD(directive, text, USUAL),
    FIELD(registers, texts, SPARSE),
    FIELD(row, text, SPARSE),
    FIELD(sentence, text, USUAL),
    FIELD(source, text, SPARSE),
    NESTED(mend, parts, SPARSE, listed_instruction),
    NESTED(listing, parts, USUAL, listed_instruction),
    FIELD(fails, flag, USUAL),
    FIELD(in_baseline, flag, SPARSE),
    FIELD(expected, text, SPARSE));

#undef PART
#define PART struct audit_witness
SCHEMA(audit_witness, "comparison with execution",
    FIELD(proved, count, USUAL),
    FIELD(refuted, count, USUAL),
    FIELD(refuted_and_wrong, count, USUAL),
    FIELD(undecided, count, USUAL),
    FIELD(undecided_and_wrong, count, USUAL),
    FIELD(not_called, count, USUAL),
    FIELD(contradictions, texts, USUAL));

#undef PART
#define PART struct audited_file
SCHEMA(audited_file, "file",
    FIELD(path, text, REQUIRED),
    FIELD(arch, text, REQUIRED),
    FIELD(build_id, text, USUAL),
    NESTED(instructions, part, REQUIRED, audit_counts),
    NESTED(sframe_instructions, part, SPARSE, audit_counts),
    NESTED(findings, parts, REQUIRED, audit_finding),
    NESTED(fixed, parts, SPARSE, audit_finding),
    NESTED(against, part, SPARSE, audit_witness));

#undef PART
#define PART struct shard
static SCHEMA(shard, "shard",
    FIELD(index, count, USUAL),
    FIELD(count, count, USUAL),
    FIELD(name, text, SPARSE));

#undef PART
#define PART struct results
SCHEMA(results, "results",
    FIELD(version, count, REQUIRED),
    FIELD(passed, optional_flag, SPARSE),
    FIELD(problems, texts, USUAL),
    FIELD(warnings, texts, USUAL),
    NESTED(groups, parts, SPARSE, group),
    NESTED(runs, parts, REQUIRED, run),
    NESTED(completeness, parts, SPARSE, completeness),
    NESTED(cfi, parts, SPARSE, cfi_check),
    NESTED(files, parts, SPARSE, audited_file),
    FIELD(skipped, texts, SPARSE),
    NESTED(baseline, part, SPARSE, baseline),
    NESTED(shard, part, SPARSE, shard));
/* clang-format on */
