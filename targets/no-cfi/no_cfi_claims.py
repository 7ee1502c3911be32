"""Claims about code that has no symbol to be named by."""

import re
from pathlib import Path

from conformance.claims import claim
from conformance.evidence import Evidence, stream_stacks


@claim
def enters_section(evidence: Evidence, prefix: str) -> None:
    """A sample is in a section of the program whose name starts so."""
    listing = evidence.tool("objdump", "--section-headers", evidence.program)
    sections = re.findall(rf"\d+ {re.escape(prefix)}\S* +(\w+) +(\w+)", listing)
    sampled = {evidence.address_in_program(frame) for frame in evidence.innermost_frames}
    spans = [range(int(start, 16), int(start, 16) + int(size, 16)) for size, start in sections]
    assert any(sampled.intersection(span) for span in spans), "no sample is there"


@claim
def enters_module(evidence: Evidence, pattern: str) -> None:
    modules = {Path(frame.get("module") or "").name for frame in evidence.innermost_frames}
    assert any(re.search(pattern, module) for module in modules), f"the samples are in {sorted(modules)}"


@claim
def walks_records(evidence: Evidence, *functions: str) -> None:
    """Some stack by frame pointers starts with these functions."""
    assert any(
        len(stack["frames"]) >= len(functions) and all(map(evidence.is_in, stack["frames"], functions))
        for stack in stream_stacks(evidence.capture, "fp")
    ), "no such stack"
