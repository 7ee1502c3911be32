from conformance.claims import claim
from conformance.evidence import Evidence


@claim
def cut_only_in(evidence: Evidence, *functions: str) -> None:
    """These functions overwrite their own slots, which ends the true stack and is no fault of their CFI."""
    cut = {
        each["frames"][-1]["symbol"] for each in evidence.truth if each["frames"] and each["stop"] != "root"
    }
    assert cut and cut <= set(functions), f"true stacks are cut in {sorted(map(str, cut))}"
    blamed = {finding["symbol"] for finding in evidence.builtin["findings"] if finding["cause"] == "bad-cfi"}
    assert not blamed & set(functions), f"the CFI of {sorted(blamed)} is blamed"
