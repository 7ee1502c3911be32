"""The pins notice each change in a failure that the CFI excuses."""

import copy

import pytest

from conformance.corpus import corpus_captures
from conformance.evidence import STRICT_UNWINDER
from conformance.pins import changes, format_pins, judge, pins_of, read_pins

RUN = {
    "input": "captures/kind/target-i386",
    "samples": 6,
    "correct_ranges": "0-1,5",
    "findings": [{"outcome": "wrong-frame", "cause": "bad-cfi", "symbol": "f", "ranges": "2-4"}],
    "right_values": [
        {"frames": 1, "stack_pointers": 0, "registers": 0, "ranges": "2-4"},
        {"frames": 3, "stack_pointers": 2, "registers": 8, "ranges": "0-1,5"},
    ],
}


def test_every_frozen_capture_is_pinned_and_no_other():
    assert read_pins().keys() == {f"{path.parent.name}/{path.name}" for path in corpus_captures()}


def test_the_file_reads_back_and_refuses_a_stray_line(tmp_path):
    path = tmp_path / "pins"
    path.write_text(format_pins(pins_of([RUN])))
    assert "\n    2-4: wrong-frame (bad-cfi) in f, right frames: 1\n" in path.read_text()
    assert changes([RUN], read_pins(path)) == []
    path.write_text(path.read_text() + "<<<<<<< HEAD\n")
    with pytest.raises(ValueError, match="pins:5"):
        read_pins(path)


def move_the_failure(run):
    run["correct_ranges"] = "0-2"
    run["findings"][0]["ranges"] = run["right_values"][0]["ranges"] = "3-5"
    run["right_values"][1]["ranges"] = "0-2"


@pytest.mark.parametrize(
    "edit, samples",
    [
        (move_the_failure, [(2,), (5,)]),
        (lambda run: run["findings"][0].update(outcome="short"), [(2, 3, 4)]),
        (lambda run: run["right_values"][0].update(frames=2), [(2, 3, 4)]),
        (lambda run: run["right_values"][1].update(registers=7), [()]),
        (lambda run: run.update(correct_ranges="0-1"), [(5,)]),
    ],
)
def test_a_change_is_named_by_its_samples(edit, samples):
    run = copy.deepcopy(RUN)
    edit(run)
    assert [change.samples for change in changes([run], pins_of([RUN]))] == samples


def test_an_unwinder_without_recovery_breaks_the_pins():
    captures = [path for path in corpus_captures() if path.parent.name == "no-cfi" and "-i386" in path.name]
    runs = judge(STRICT_UNWINDER, captures)
    assert all(run["passed"] for run in runs)
    assert any(change.pinned == "correct" for change in changes(runs, read_pins()))
