"""The suite's planted faults. Execution shows where they are, as the conformance tests check."""

import subprocess

import pytest

from audit.listings import Listing, addresses_of, finding_at
from conformance.builder import build
from conformance.cases import find_cases
from conformance.targets import TARGETS
from driver.audits import AUDITED, audit

CASES = [
    case for case in find_cases(False) if case.architecture.name in AUDITED and case.target.kind == "bad-cfi"
]
PLANTED, TWINS = ([case for case in CASES if case.target.variant == name] for name in ("planted", "twin"))
FEATURES = {"riscv64": ["-mattr=+c,+m,+a,+d"]}


def test_there_are_planted_faults_on_each_architecture():
    assert {case.architecture.name for case in PLANTED} == set(AUDITED) and len(PLANTED) == len(TWINS)


@pytest.mark.parametrize("case", PLANTED, ids=str)
def test_a_planted_fault_is_one_finding_at_exactly_its_instructions(case, tmp_path):
    program = build(case, tmp_path)
    labels = addresses_of(case.architecture, program)
    (file,) = audit(program, status=1)
    has_sframe = "-Wa,--gsframe" in case.words("flags")
    assert ("sframe_instructions" in file) == has_sframe
    assert [
        (finding["table"], finding["verdict"], int(finding["start"], 16), int(finding["end"], 16))
        for finding in file["findings"]
        if finding["verdict"] != "no-cfi" and finding.get("reason") != "outermost"
    ] == [
        (table, "refuted", labels["planted_start"], labels["planted_end"])
        for table in ["dwarf", "sframe"][: 1 + has_sframe]
    ]
    assert case.target.source.name in finding_at(file, labels["planted_start"])["source"]


@pytest.mark.parametrize("case", TWINS, ids=str)
def test_a_twin_is_proved(case, tmp_path):
    (file,) = audit(build(case, tmp_path))
    assert [finding for finding in file["findings"] if finding["table"] == "dwarf"] == []
    assert file["instructions"]["proved"] > 0


@pytest.mark.parametrize("case", PLANTED, ids=str)
def test_the_printed_directives_make_a_planted_fault_proved(case, tmp_path):
    arch, support = case.architecture, TARGETS / "support"
    preprocess = [
        arch.tool("gcc"),
        "-E",
        "-P",
        f"-I{support}",
        f"-I{support / arch.name}",
        case.target.source,
    ]
    expand = ["llvm-mc", f"-triple={arch.triplet}", *FEATURES.get(arch.name, [])]
    expanded = subprocess.check_output(expand, input=subprocess.check_output(preprocess)).decode()
    listing = Listing(arch, expanded.splitlines(), tmp_path, ("-shared", "-Wl,-Bsymbolic"))
    before, after = listing.audit()[0]["instructions"], listing.mended().audit()[0]["instructions"]
    assert before["refuted"] > 0
    assert after == {**before, "proved": before["proved"] + before["refuted"], "refuted": 0}
