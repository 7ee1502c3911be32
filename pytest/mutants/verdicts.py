"""What the judge said of a mutant, set against what it says of the unwinder that the mutant came from."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from conformance.evidence import Json, samples_of
from conformance.pins import Change
from driver.command import unwindiff

# A capture and the index of a sample in it.
Sample = tuple[str, int]
Blame = dict[str, set[Sample]]

UNWINDER_CAUSES = ("unwinder", "guess")
CFI_CAUSES = ("bad-cfi", "no-cfi")


def judge(adapters: dict[str, Path], captures: Sequence[Path], output: Path, *options: object) -> Json:
    """The results, which also stay in `output`."""
    unwinders = [word for name, path in adapters.items() for word in ("-u", f"{name}={path}")]
    result = unwindiff("check", "--json", output, *unwinders, *options, *captures, status=None)
    assert result.returncode in (0, 1), result.stderr
    return dict(json.loads(output.read_text()))


def blame_of(results: Json) -> Blame:
    """The samples that any of the unwinders gets wrong, by cause."""
    blame: Blame = defaultdict(set)
    for run in results["runs"]:
        for finding in run["findings"]:
            blame[finding["cause"]].update((run["input"], sample) for sample in samples_of(finding))
    return blame


def with_causes(blame: Blame, causes: Sequence[str]) -> set[Sample]:
    return {sample for cause in causes for sample in blame.get(cause, ())}


def _example(samples: set[Sample]) -> str:
    capture, index = min(samples)
    return f"sample {index} of {capture}"


@dataclass
class Verdict:
    caught: set[Sample]
    misblamed: set[Sample]

    @staticmethod
    def of(mutant: Blame, original: Blame) -> "Verdict":
        return Verdict(
            with_causes(mutant, UNWINDER_CAUSES) - with_causes(original, UNWINDER_CAUSES),
            with_causes(mutant, CFI_CAUSES) - with_causes(original, CFI_CAUSES),
        )

    @staticmethod
    def of_recovery(changes: Sequence[Change]) -> "Verdict":
        """A change in a capture's totals alone counts as one in its first sample."""
        return Verdict(
            {(change.capture, sample) for change in changes for sample in change.samples or (0,)}, set()
        )

    @property
    def passes(self) -> bool:
        return bool(self.caught) and not self.misblamed

    def __str__(self) -> str:
        if self.misblamed:
            return f"BLAMED ON THE CFI in {len(self.misblamed)} samples, such as {_example(self.misblamed)}"
        if not self.caught:
            return "SURVIVED"
        captures = {capture for capture, _ in self.caught}
        return f"caught by {len(self.caught)} samples in {len(captures)} captures"
