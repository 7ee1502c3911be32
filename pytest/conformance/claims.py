"""
The claims that a target's header may make. Each is a function that takes the evidence and the directive's
words, and asserts. A kind's folder adds its own in targets/KIND/*_claims.py.
"""

import re
import runpy
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Callable

from conformance.evidence import Evidence
from conformance.targets import SETTINGS, TargetError, holds
from driver.command import check

Claim = Callable[..., None]
_CLAIMS: dict[str, Claim] = {}


def claim(function: Claim) -> Claim:
    """Makes `def some_name(evidence, *words)` the directive @some-name."""
    _CLAIMS[function.__name__.replace("_", "-")] = function
    return function


@cache
def _load_claims_of_kind(folder: Path) -> None:
    for path in sorted(folder.glob("*_claims.py")):
        runpy.run_path(str(path))


def verify_claims(evidence: Evidence) -> None:
    target = evidence.case.target
    _load_claims_of_kind(target.source.parent)
    ending = evidence.metadata["ending"]
    failures = [] if evidence.metadata.get("exit_status") == 0 else [f"it should exit with 0, but: {ending}"]
    for directive in target.directives:
        if directive.name in SETTINGS:
            continue
        if directive.name not in _CLAIMS:
            raise TargetError(f"{directive}: no such setting or claim")
        try:
            if holds(directive.condition, evidence.case.tags):
                _CLAIMS[directive.name](evidence, *directive.words)
        except AssertionError as error:
            failures.append(f"{directive}\n    {error}")
    assert not failures, f"{evidence.program} does not do what it states:\n" + "\n".join(failures)


@claim
def emits(evidence: Evidence, *names: str) -> None:
    listing = evidence.tool("readelf", "--debug-dump=frames", evidence.program)
    missing = set(names) - set(re.findall(r"DW_\w+", listing))
    assert not missing, f"the CFI has no {', '.join(sorted(missing))}"


@claim
def shows(evidence: Evidence, tool: str, option: str, pattern: str) -> None:
    output = evidence.tool(tool, *option.split(), evidence.program)
    assert re.search(pattern, output, re.MULTILINE), f"no match in:\n{output[:3000]}"


@claim
def lacks(evidence: Evidence, tool: str, option: str, pattern: str) -> None:
    match = re.search(pattern, evidence.tool(tool, *option.split(), evidence.program), re.MULTILINE)
    assert not match, f"found {match[0]!r}"


@claim
def reaches(evidence: Evidence, *functions: str) -> None:
    innermost = evidence.innermost_frames
    missing = [name for name in functions if not any(evidence.is_in(frame, name) for frame in innermost)]
    assert not missing, f"no sample is in {', '.join(missing)}"


@claim
def stack(evidence: Evidence, *functions: str) -> None:
    """Some true stack starts with these frames. `*` is any one frame, and `...` any number of them."""

    def starts_with(frames: list[dict[str, str]], names: tuple[str, ...]) -> bool:
        if not names:
            return True
        if names[0] == "...":
            return any(starts_with(frames[skipped:], names[1:]) for skipped in range(len(frames) + 1))
        if names[0] == "<end>" or not frames:
            return names[0] == "<end>" and not frames
        if names[0] == "<signal>":
            return frames[0]["kind"] == "trampoline" and starts_with(frames[1:], names[1:])
        return (names[0] == "*" or evidence.is_in(frames[0], names[0])) and starts_with(frames[1:], names[1:])

    assert any(starts_with(frames, functions) for frames in evidence.distinct_stacks), "no such true stack"


@claim
def cause(evidence: Evidence, *causes: str) -> None:
    missing = [name for name in causes if not evidence.samples_with_cause(name)]
    assert not missing, f"no sample fails for {', '.join(missing)}"


@claim
def no_cause(evidence: Evidence, *causes: str) -> None:
    present = [name for name in causes if evidence.samples_with_cause(name)]
    assert not present, f"samples fail for {', '.join(present)}"


@claim
def by(evidence: Evidence, unwinder: str, name: str, *words: str) -> None:
    """Another claim holds of this unwinder, in place of the strict built-in one."""
    _CLAIMS[name](replace(evidence, strict_unwinder=unwinder), *words)


@claim
def clean(evidence: Evidence) -> None:
    run = evidence.builtin
    assert run["outcomes"].get("correct") == run["samples"] > 0, f"the outcomes are {run['outcomes']}"


@claim
def recovers(evidence: Evidence) -> None:
    """A check excuses what an unwinder does without CFI, so only this tests the built-in one there."""
    run = check("-u", "builtin", evidence.capture)["builtin"]
    assert run["outcomes"].get("correct") == run["samples"] > 0, f"the outcomes are {run['outcomes']}"


@claim
def planted(evidence: Evidence, *labels: str) -> None:
    """Exactly the samples that have a frame between a pair of labels are blamed on the CFI."""
    starts = [evidence.symbols[label].start for label in labels]
    addresses = {address for start, end in zip(starts[::2], starts[1::2]) for address in range(start, end)}
    expected = {
        sample["sample"]
        for sample in evidence.truth
        if any(evidence.address_in_program(frame) in addresses for frame in sample["frames"])
    }
    blamed = evidence.samples_with_cause("bad-cfi")
    assert expected, "the planted instructions never ran"
    assert (
        blamed == expected
    ), f"not blamed: {sorted(expected - blamed)}; also blamed: {sorted(blamed - expected)}"
