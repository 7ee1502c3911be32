import re
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.builder import build
from conformance.captures import record
from conformance.cases import find_cases
from conformance.targets import TARGETS, read_targets
from coverage.features import EXPLAINED, REQUIRED, instruction_name
from coverage.frames import read_fdes
from coverage.rows import row_features
from coverage.table import Coverage, explanations
from driver.architectures import ARCHITECTURES
from driver.command import REPOSITORY, UNWINDIFF

X86_64 = ARCHITECTURES["x86_64"]


def case_of(source, architecture, variant=""):
    targets = [target for target in read_targets(TARGETS / source) if target.variant == variant]
    return next(case for case in find_cases(targets=targets) if case.architecture.name == architecture)


def test_every_name_in_the_dwarf_header_of_elfutils_is_required_or_explained():
    header = Path("/usr/include/dwarf.h").read_text()
    names = set(re.findall(r"^ +(DW_(?:CFA|OP|EH_PE)_\w+) = 0x", header, re.MULTILINE))
    assert len(names) > 200
    # The bounds of the vendors' ranges, and what elfutils has learnt since the version that is tested.
    names = {name for name in names if not name.endswith(("_user", "_with_pc"))}
    families = {
        re.sub(r"DW_OP_GNU_.*", "DW_OP_GNU_*", re.sub(r"_reg\d+", "_reg0..31", each)) for each in names
    }
    assert families == {*REQUIRED, *(name for group in EXPLAINED for name in group)}


@pytest.mark.parametrize("architecture", ["i386", "x86_64", "aarch64"])
@pytest.mark.parametrize(
    "source, variant",
    [
        ("rules/operations.S", ""),
        ("rules/register_rules.S", ""),
        ("rules/cfa_forms.S", ""),
        ("tables/code_pointers.S", "fixed"),
        ("tables/cie_versions.S", "dwarf64"),
    ],
)
def test_the_decoder_agrees_with_readelf(source, variant, architecture, tmp_path):
    program = build(case_of(source, architecture, variant), tmp_path)
    listing = subprocess.check_output(["readelf", "--debug-dump=frames", program], text=True)
    expected = [
        (int(start, 16), int(end, 16), re.findall(r"DW_\w+", body))
        for start, end, body in re.findall(r" FDE .*pc=(\w+)\.\.(\w+)\n((?:.+\n)*)", listing)
    ]
    decoded = []
    for fde in read_fdes(program):
        steps = fde.cie.instructions(fde.body)
        names = [name for step in steps for name in (instruction_name(step.opcode), *step.operations)]
        decoded.append((fde.addresses.start, fde.addresses.stop, names))
    assert decoded == expected != []


def test_a_rule_counts_only_where_it_stands(tmp_path):
    source = tmp_path / "rows.s"
    source.write_text(
        """
        .globl _start
        _start: .cfi_startproc
        nop; .cfi_remember_state; .cfi_register %rbx, %rax
        nop; .cfi_undefined %rbx
        nop; .cfi_restore_state
        nop; .cfi_endproc
        """
    )
    (fde,) = read_fdes(X86_64.compile(source, tmp_path / "rows", "-nostdlib", "-static"))
    steps = fde.instructions()
    watched = {"DW_CFA_register", "DW_CFA_undefined", "DW_CFA_remember_state"}
    assert [row_features(fde, steps, address) & watched for address in fde.addresses] == [
        set(),
        {"DW_CFA_register"},
        {"DW_CFA_undefined"},
        {"DW_CFA_remember_state"},
    ]


def test_an_entry_with_an_unknown_opcode_covers_nothing(tmp_path):
    source = tmp_path / "unknown.s"
    source.write_text(".globl _start\n_start: .cfi_startproc; nop; .cfi_escape 0x3e; nop; .cfi_endproc\n")
    (fde,) = read_fdes(X86_64.compile(source, tmp_path / "unknown", "-nostdlib", "-static"))
    assert fde.instructions() == []


def test_an_opcode_in_a_function_that_never_ran_is_not_covered(tmp_path):
    case = case_of("rules/operations.S", "x86_64")
    program = record(case).program
    capture = tmp_path / "capture"
    subprocess.run([UNWINDIFF, "record", "-o", capture, "--from", "op_rot", "--", program], check=True)
    coverage = Coverage()
    coverage.add_capture(capture)
    counts = coverage.counts()["x86_64"]
    assert (counts["DW_OP_rot"], counts["DW_OP_swap"]) == (2, 0)


def test_a_gap_fails_and_is_named(tmp_path):
    capture = record(case_of("rules/operations.S", "x86_64")).capture
    table = tmp_path / "coverage.md"
    command = [sys.executable, "-m", "coverage", table, capture]
    result = subprocess.run(command, cwd=REPOSITORY / "pytest", capture_output=True, text=True)
    assert result.returncode == 1
    assert "DW_CFA_set_loc" in result.stderr and "DW_OP_rot" not in result.stderr
    assert "`DW_CFA_set_loc` **gap**" in table.read_text()


def test_the_manual_gives_the_same_explanations():
    assert explanations() in (REPOSITORY / "docs" / "coverage.md").read_text()
