"""Claims about where things were put."""

import re
from pathlib import Path

from conformance.claims import claim
from conformance.evidence import Evidence


@claim
def skewed_segments(evidence: Evidence) -> None:
    """The headers, the code and the unwind tables each have their own address minus file offset."""
    listing = evidence.tool("readelf", "--segments", "--wide", evidence.program)
    loads = re.findall(r"LOAD +(\w+) (\w+)", listing)
    skews = {int(address, 16) - int(offset, 16) for offset, address in loads}
    assert len(skews) >= 3, listing


@claim
def same_address(evidence: Evidence, first: str, second: str) -> None:
    """Some pc is sampled in both modules."""
    innermost = evidence.innermost_frames
    first_pcs, second_pcs = (
        {frame["pc"] for frame in innermost if Path(frame.get("module") or "").name == name}
        for name in (first, second)
    )
    assert first_pcs & second_pcs, "they were loaded at different addresses"
