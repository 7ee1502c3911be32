from conformance.claims import claim
from conformance.evidence import Evidence
from driver.command import unwind


@claim
def unjudged_in(evidence: Evidence, *functions: str) -> None:
    """Some samples in each of these functions lack a whole true stack. All others have one, and right CFI."""
    sampled = unwind(evidence.capture, "builtin")
    cut = {
        sampled[each["sample"]]["frames"][0]["symbol"] for each in evidence.truth if each["stop"] != "root"
    }
    assert cut == set(functions), f"true stacks are cut in {sorted(cut)}"
    assert evidence.builtin["findings"] == [], f"the outcomes are {evidence.builtin['outcomes']}"
