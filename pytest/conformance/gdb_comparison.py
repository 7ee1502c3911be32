"""
Compares an unwinder's frames with GDB's backtraces. This shares nothing with the judge in harness/, and the suite
asserts that the two agree: a fault in either shows as a difference.
"""

import re
from collections import Counter
from functools import cache, lru_cache
from pathlib import Path

from conformance.evidence import Evidence, Json, expand_ranges, stream_stacks
from conformance.totals import NO_VERDICT
from conformance.verdicts import explain
from driver.command import REPOSITORY, check


@cache
def _callee_saved(architecture: str) -> frozenset[str]:
    table = (REPOSITORY / "arch" / architecture / "registers.def").read_text()
    return frozenset(re.findall(r"REG\((\w+),.*(?:CALLEE_SAVED|FRAME_POINTER)\)", table))


def _same_place(ours: Json, theirs: Json) -> bool:
    return all(ours[key] == theirs[key] for key in ("pc", "sp") if ours.get(key) and theirs.get(key))


def _same_registers(ours: Json, theirs: Json, callee_saved: frozenset[str]) -> bool:
    if "trampoline" in (ours["kind"], theirs["kind"]):
        return True
    claimed, known = ours.get("registers", {}), theirs.get("registers", {})
    return all(claimed[name] == known[name] for name in callee_saved & claimed.keys() & known.keys())


def outcome(answer: Json, backtrace: Json, callee_saved: frozenset[str]) -> str:
    """Both are lines of `unwind --format jsonl --registers`."""
    if answer["stop"] in ("crash", "timeout", "unsupported", "unasked"):
        return str(answer["stop"])
    if not backtrace["frames"]:
        return "unjudged"
    pairs = list(zip(answer["frames"], backtrace["frames"]))
    if not all(_same_place(ours, theirs) for ours, theirs in pairs):
        return "wrong-frame"
    if len(answer["frames"]) > len(backtrace["frames"]):
        return "extra" if backtrace["stop"] == "root" else "unjudged"
    if len(answer["frames"]) < len(backtrace["frames"]):
        return "short"
    if not all(_same_registers(ours, theirs, callee_saved) for ours, theirs in pairs):
        return "wrong-register"
    return "correct"


@lru_cache(maxsize=1)
def _backtraces(capture: Path) -> dict[int, Json]:
    lines = stream_stacks(capture, "gdb", "--registers")
    return {line["sample"]: line for line in lines if line["stop"] != "unasked"}


def _sample_options(samples: list[int]) -> list[str]:
    """In pieces, since the kernel limits the length of one argument."""
    pieces = (samples[start : start + 5000] for start in range(0, len(samples), 5000))
    return [f"--samples={','.join(map(str, piece))}" for piece in pieces]


def assert_judge_agrees(evidence: Evidence, unwinder: str) -> None:
    """On each sample that GDB was asked about, `check --reference gdb` gives the outcome that we work out here."""
    backtraces = _backtraces(evidence.capture)
    assert backtraces, "GDB was asked about no sample"
    callee_saved = _callee_saved(evidence.case.architecture.name)
    answers = stream_stacks(evidence.capture, unwinder, "--registers", *_sample_options(list(backtraces)))
    ours = {line["sample"]: outcome(line, backtraces[line["sample"]], callee_saved) for line in answers}
    assert ours.keys() == backtraces.keys()

    (run,) = check("--reference", "gdb", "-u", unwinder, evidence.capture).values()
    judges = dict.fromkeys(expand_ranges(run["correct_ranges"]), "correct")
    for finding in run["findings"]:
        judges.update(dict.fromkeys(expand_ranges(finding["ranges"]), finding["outcome"]))
    for sample, expected in ours.items():
        given = judges.get(sample, expected if expected in NO_VERDICT else "no verdict")
        assert (
            given == expected
        ), f"against GDB, sample {sample} is {expected}, but the judge says {given}\n" + explain(
            evidence.capture, sample, unwinder
        )
    assert judges.keys() <= ours.keys(), "the judge has verdicts on samples that GDB was not asked about"
    assert Counter(run["outcomes"]) == Counter(ours.values()) + Counter(unasked=run["samples"] - len(ours))
