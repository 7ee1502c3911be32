"""Claims about the code that a compiler made."""

from itertools import groupby

from conformance.claims import claim
from conformance.evidence import Evidence


@claim
def branches_before_prologue(evidence: Evidence, function: str) -> None:
    """One call of the function moves SP, and another returns without having done so."""
    stacks = [sample["frames"] for sample in evidence.truth]
    calls = groupby(stacks, lambda frames: any(evidence.is_in(frame, function) for frame in frames))
    moves = {len({frames[0]["sp"] for frames in call}) > 1 for inside, call in calls if inside}
    assert moves == {False, True}, "every call builds a frame, or none does"
