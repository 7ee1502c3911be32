"""The target format, the selection and the claims. A claim that cannot fail would be worth nothing."""

import platform
from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest

from conformance.captures import build_key, record
from conformance.cases import all_cases, covering_cases
from conformance.claims import verify_claims
from conformance.evidence import stream_stacks
from conformance.targets import TARGETS, TargetError, holds, read_targets

PROGRAM = """
#include "target.h"
FRAME long unused(void) { return 0; }
FRAME long leaf(void) { return opaque(STATUS); }
int main(void) { return opaque(leaf()); }
"""


def write_target(folder, *directives, status=0):
    source = folder / "kind" / "example.c"
    source.parent.mkdir(exist_ok=True)
    lines = ["/*", " * An example.", *(f" * {line}" for line in directives), " */"]
    source.write_text("\n".join(lines) + PROGRAM.replace("STATUS", str(status)))
    return source


def only_case(source):
    (case,) = all_cases(read_targets(source)[0])
    return case


@pytest.mark.parametrize(
    "condition, expected",
    [("", True), ("a", True), ("c", False), ("a b", True), ("a c", False), ("c|b", True), ("!c|b", False)],
)
def test_conditions(condition, expected):
    assert holds(condition, {"a", "b"}) == expected


def test_a_file_saved_with_a_byte_order_mark_and_crlf_reads_the_same(tmp_path):
    source = write_target(tmp_path, "@variants one two", "@stack[one] leaf main")
    plain = read_targets(source)
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    assert read_targets(source) == plain
    assert [target.name for target in plain] == ["example.one", "example.two"]


@pytest.mark.parametrize(
    "directives, message",
    [
        (["@flags -O2"], "needs a description and a claim"),
        (["@clean", "@vary compilers"], "example.c:4.*unknown word 'compilers'"),
        (["@clean[x86-46]"], "unknown word 'x86-46'"),
        (["@clean", "@toolchain tcc"], "unknown word 'tcc'"),
        (['@shows readelf "-l'], "example.c:3: No closing quotation"),
        (["@clean", "@architectures i386", "@toolchain musl"], "no combination"),
        (["@clean", "@architectures i386", "@toolchain lld static-pie"], "no combination"),
    ],
)
def test_a_malformed_header_is_refused(tmp_path, directives, message):
    with pytest.raises(TargetError, match=message):
        list(all_cases(read_targets(write_target(tmp_path, *directives))[0]))


def test_the_selection_covers_every_possible_pair_of_choices():
    def pairs(cases):
        return {pair for case in cases for pair in combinations([case.architecture, *case.toolchain], 2)}

    (target,) = read_targets(TARGETS / "basic" / "libc_callback.c")
    product, selection = list(all_cases(target)), covering_cases(target)
    assert (
        pairs(selection) >= pairs(case for case in product if case.words("selection") == ["pairs"]) != set()
    )
    assert len(selection) * 10 < len(product)


def test_a_change_to_an_included_file_builds_again(tmp_path):
    source = write_target(tmp_path, "@architectures x86_64", "@clean")
    source.write_text(source.read_text() + '#include "parts/more.h"\n')
    header = source.parent / "parts" / "more.h"
    header.parent.mkdir()
    header.write_text("")
    before = build_key(only_case(source), tmp_path)
    header.write_text("int more;")
    assert build_key(only_case(source), tmp_path) != before


def test_gdb_is_asked_again_only_in_code_that_was_replaced(tmp_path):
    (target,) = read_targets(TARGETS / "layout" / "reload.c")
    case = next(case for case in all_cases(target) if case.architecture.name == platform.machine())
    evidence = record(replace(case, engine="ptrace"), tmp_path)
    visited = {(frame["module"], frame["pc"]) for frame in evidence.innermost_frames}
    lines = stream_stacks(evidence.capture, "gdb", "--max-stack=1")
    asked = Counter((frame["module"], frame["pc"]) for line in lines for frame in line["frames"])
    assert len({pc for _, pc in visited}) < len(visited)
    assert visited <= asked.keys() and set(asked.values()) == {1}


def test_each_false_claim_is_named_and_no_true_one(tmp_path):
    true = ["@reaches leaf", "@stack leaf ... _start <end>", "@emits DW_CFA_def_cfa_offset", "@clean"]
    false = [
        "@reaches unused",
        "@stack main leaf",
        "@stack leaf <signal>",
        "@stack leaf main <end>",
        "@emits DW_CFA_val_expression",
        "@shows readelf --segments INTERP",
        "@lacks readelf --segments LOAD",
        "@cause dump-limit",
        "@planted leaf main",
    ]
    source = write_target(
        tmp_path, "@architectures x86_64", "@runtime freestanding", "@toolchain O0", *true, *false
    )
    with pytest.raises(AssertionError) as failure:
        verify_claims(record(only_case(source), tmp_path / "cases"))
    named = [number for number in range(1, 30) if f"example.c:{number}:" in str(failure.value)]
    assert named == list(range(6 + len(true), 6 + len(true) + len(false)))


def test_a_program_that_reports_failure_fails_its_target(tmp_path):
    source = write_target(
        tmp_path, "@architectures x86_64", "@runtime freestanding", "@reaches leaf", status=3
    )
    with pytest.raises(AssertionError, match="status 3"):
        verify_claims(record(only_case(source), tmp_path / "cases"))
