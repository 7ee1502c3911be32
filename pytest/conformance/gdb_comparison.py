"""
Compares an unwinder's frames with GDB's backtraces. This shares nothing with the judge in harness/, and the
suite asserts that the two agree: a fault in either shows as a difference.
"""

import re
from collections import Counter
from functools import cache, lru_cache
from itertools import takewhile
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


def outcomes(answer: Json, backtrace: Json, callee_saved: frozenset[str]) -> set[str]:
    """
    Both are lines of `unwind --format jsonl --registers`. An answer can have a wrong register and then a
    wrong or missing frame. Both outcomes are true of it, and the judge chooses by whose fault each is.
    """
    if answer["stop"] in ("crash", "timeout", "unsupported", "unasked"):
        return {answer["stop"]}
    if not backtrace["frames"]:
        return {"unjudged"}
    pairs = list(zip(answer["frames"], backtrace["frames"]))
    matching = list(takewhile(lambda pair: _same_place(*pair), pairs))
    faults = set()
    if not all(_same_registers(ours, theirs, callee_saved) for ours, theirs in matching):
        faults.add("wrong-register")
    unmatched = backtrace["frames"][len(matching) :]
    if unmatched and unmatched[0]["kind"] == "return" and unmatched[0]["module"] is None:
        # GDB itself has left the program's code, so it is no reference from here on.
        return faults or {"unjudged"}
    if len(matching) < len(pairs):
        faults.add("wrong-frame")
    elif len(pairs) < len(backtrace["frames"]):
        faults.add("short")
    elif len(pairs) < len(answer["frames"]):
        return faults | {"extra"} if backtrace["stop"] == "root" else faults or {"unjudged"}
    return faults or {"correct"}


@lru_cache(maxsize=1)
def _backtraces(capture: Path) -> dict[int, Json]:
    lines = stream_stacks(capture, "gdb", "--registers")
    return {line["sample"]: line for line in lines if line["stop"] != "unasked"}


def _sample_options(samples: list[int]) -> list[str]:
    """In pieces, since the kernel limits the length of one argument."""
    pieces = (samples[start : start + 5000] for start in range(0, len(samples), 5000))
    return [f"--samples={','.join(map(str, piece))}" for piece in pieces]


def assert_judge_agrees(evidence: Evidence, unwinder: str) -> None:
    """On each sample that GDB was asked about, `check --reference gdb` gives the same outcome as we do."""
    backtraces = _backtraces(evidence.capture)
    assert backtraces, "GDB was asked about no sample"
    callee_saved = _callee_saved(evidence.case.architecture.name)
    # One frame past GDB's last settles the outcome, and an unwinder that has lost its way may give thousands.
    depth = max(len(line["frames"]) for line in backtraces.values()) + 1
    options = ["--registers", f"--max-stack={depth}", *_sample_options(list(backtraces))]
    answers = stream_stacks(evidence.capture, unwinder, *options)
    ours = {line["sample"]: outcomes(line, backtraces[line["sample"]], callee_saved) for line in answers}
    assert ours.keys() == backtraces.keys()

    (run,) = check("--reference", "gdb", "-u", unwinder, evidence.capture).values()
    judges = dict.fromkeys(expand_ranges(run["correct_ranges"]), "correct")
    for finding in run["findings"]:
        judges.update(dict.fromkeys(expand_ranges(finding["ranges"]), finding["outcome"]))
    tally = Counter(unasked=run["samples"] - len(ours))
    for sample, expected in ours.items():
        # The results list no samples for these outcomes, so the tally checks them.
        given = judges.pop(sample, None) or min(expected.intersection(NO_VERDICT), default="nothing")
        assert given in expected, (
            f"against GDB, sample {sample} is {' and '.join(sorted(expected))}, but the judge says {given}\n"
            + explain(evidence.capture, sample, unwinder)
        )
        tally[given] += 1
    assert not judges, "the judge has verdicts on samples that GDB was not asked about"
    assert Counter(run["outcomes"]) == tally, f"the judge counts {run['outcomes']}, and we {dict(tally)}"
