"""Where a copy of the stack must run out, worked out from the true stacks alone."""

from conformance.claims import claim
from conformance.evidence import Evidence


@claim
def cut_at_stack_size(evidence: Evidence) -> None:
    """
    The last step reads the return address into _start, which is the word below _start's SP. So the dump's
    limit is to blame in exactly the samples whose root frame is further from SP than the dump is long.
    """
    options = evidence.case.words("record")
    limit = int(options[options.index("--stack-size") + 1])
    expected = {
        sample["sample"]
        for sample in evidence.truth
        if int(sample["frames"][-1]["sp"], 16) - int(sample["frames"][0]["sp"], 16) > limit
    }
    blamed = evidence.samples_with_cause("dump-limit")
    assert 0 < len(expected) < len(evidence.truth), "the samples are all on one side of the limit"
    assert (
        blamed == expected
    ), f"not blamed: {sorted(expected - blamed)}; also blamed: {sorted(blamed - expected)}"
