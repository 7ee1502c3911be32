"""Claims about where the judge lays the blame in a planted target, and in its twin."""

import re

from conformance.claims import claim
from conformance.evidence import Evidence
from driver.command import check

CFI_CAUSES = ("bad-cfi", "no-cfi")


@claim
def blamed_instructions(evidence: Evidence, start: str, end: str) -> None:
    """The findings name every instruction from one label up to the other, and no other address."""
    first, stop = evidence.symbols[start].start, evidence.symbols[end].start
    limits = f"--start-address={first}", f"--stop-address={stop}"
    listing = evidence.tool("objdump", "--disassemble", "--no-show-raw-insn", *limits, evidence.program)
    planted = [int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing, re.MULTILINE)]
    findings = [finding for finding in evidence.builtin["findings"] if finding["cause"] != "outside-body"]
    places = [place for finding in findings for place in finding["addresses"]]
    sampled = {int(place["offset"], 16) for place in places if not place["return"]}
    returns = {int(place["offset"], 16) for place in places if place["return"]}

    assert {finding["cause"] for finding in findings} == {"bad-cfi"}, f"the findings are {findings}"
    assert sampled == set(planted), f"blamed {sorted(map(hex, sampled))}, planted {list(map(hex, planted))}"
    assert returns <= {*planted[1:], stop}, f"blamed the calls before {sorted(map(hex, returns))}"


@claim
def sound_cfi(evidence: Evidence) -> None:
    """No unwinder's failure is put down to the CFI, and the built-in one has none."""
    runs = check(evidence.capture)
    blamed = [name for name, run in runs.items() if any(run["causes"].get(cause) for cause in CFI_CAUSES)]
    assert not blamed, f"the CFI is blamed for {', '.join(blamed)}"
    assert runs["builtin"]["findings"] == [], f"the outcomes are {runs['builtin']['outcomes']}"
