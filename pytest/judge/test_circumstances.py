"""The circumstances of a finding, which follow from the programs' source, and entries that name them."""

import json

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import check, unwindiff
from judge.scripts import Cases, cut, shift


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Cases(tmp_path_factory.mktemp("circumstances"), "circumstances.S")


def minus_one(answer):
    answer["frames"][1]["pc"] -= 1


@pytest.mark.parametrize(
    "label, edit, circumstances",
    [
        ("within_a_row", cut(1), []),
        ("after_push", cut(1), ["row-boundary"]),
        ("after", cut(0), ["row-boundary"]),
        ("quit", cut(0), []),
        ("quit", cut(2), ["row-boundary", "met-both-ways"]),
        ("uncovered", cut(1), ["uncovered-frame"]),
        ("within_a_row", minus_one, ["minus-one"]),
        ("within_a_row", shift(1, "pc"), []),
    ],
)
def test_a_finding_has_the_circumstances_of_the_frames_up_to_its_fault(program, label, edit, circumstances):
    (finding,) = check("-u", program.editing(**{label: edit}), program.capture)["scripted"]["findings"]
    assert finding["circumstances"] == [circumstances]


def test_a_pc_is_met_in_an_earlier_wrong_answer_too_but_not_in_the_same_one(program):
    def return_to_after_push(answer):
        answer["frames"][1]["pc"] = program.labels["after_push"]

    def circumstances(**edits):
        findings = check("-u", program.editing(**edits), program.capture)["scripted"]["findings"]
        return next(each["circumstances"] for each in findings if each["symbol"] == "before")

    assert circumstances(after_push=return_to_after_push) == [["row-boundary"]]
    earlier = circumstances(after=return_to_after_push, after_push=cut(1))
    assert earlier == [["row-boundary", "met-both-ways"]]


@pytest.mark.parametrize(
    "labels, circumstance, status",
    [
        (["after_push"], "row-boundary", 0),
        (["after_push"], ["signing", "row-*"], 0),
        (["after_push"], "met-both-ways", 1),
        (["within_a_row"], "*", 1),
        (["after_push", "within_a_row"], "row-boundary", 1),
        (["after_push"], "row_boundary", 2),
    ],
)
def test_an_entry_needs_its_circumstance_in_every_sample(program, tmp_path, labels, circumstance, status):
    entry = {"unwinder": "scripted", "outcome": "short", "circumstance": circumstance, "reason": "planted"}
    expected = tmp_path / "expected.json"
    expected.write_text(json.dumps({"version": 1, "expectations": [entry]}))
    adapter = program.editing(**dict.fromkeys(labels, cut(1)))
    unwindiff("check", "-u", adapter, "--expect", expected, program.capture, status=status)


# 0x2d is DW_CFA_AARCH64_negate_ra_state. Here it is also an operand of each kind, which means no such thing.
DECOYS = """
    .cfi_escape 0x2e, 0x2d
    .cfi_escape 0x89, 0x2d, 0xc9
    .cfi_escape 0x10, 9, 2, 0x08, 0x2d, 0xc9
    .skip 0x2d * 4 * 0x101, 0
"""
SIGNING = """
    .globl _start
_start:
    .cfi_startproc
    .cfi_undefined x30
    bl callee
    mov x8, 93
    mov x0, 0
    svc 0
    .cfi_endproc
callee:
    .cfi_startproc
    ret
    {decoys}
    {directive}
    nop
    .cfi_endproc
"""


@pytest.mark.parametrize("directive, signs", [(".cfi_negate_ra_state", True), (".cfi_undefined x10", False)])
def test_a_function_signs_if_its_fde_says_so_anywhere(program, tmp_path, directive, signs):
    source, capture = tmp_path / "signing.S", tmp_path / "capture"
    source.write_text(SIGNING.format(decoys=DECOYS, directive=directive))
    flags = ["-nostdlib", "-static", "-Wl,--eh-frame-hdr"]
    built = ARCHITECTURES["aarch64"].compile(source, tmp_path / "signing", *flags)
    unwindiff("record", "-o", capture, "--gdb", "off", "--max-samples", 2, "--", built)
    silent = program.adapter([{"frames": [], "stop": "gave-up"}] * 2)
    findings = check("-u", silent, capture)["scripted"]["findings"]
    signing = {each["ranges"]: "signing" in each["circumstances"][0] for each in findings}
    assert signing == {"0": False, "1": signs}
