"""What a claim may look at: the built program, the true stacks and the verdicts."""

import json
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Iterator

from conformance.builder import LINKED
from conformance.cases import Case
from driver.command import BUILD, UNWINDIFF, check

Json = dict[str, Any]

# The built-in unwinder without its ways round bad or missing CFI, which would hide what a target planted.
STRICT_UNWINDER = BUILD / "libexec" / "unwindiff" / "adapter-builtin-strict"


def stream_stacks(capture: Path, unwinder: str, *options: str) -> Iterator[Json]:
    """The lines of `unwind --format jsonl`, which for a large capture are too many to hold."""
    command = [str(UNWINDIFF), "unwind", "-u", unwinder, "--format", "jsonl", *options, str(capture)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        yield from map(json.loads, process.stdout or [])
    assert process.returncode == 0, f"{' '.join(command)} exited with {process.returncode}"


def expand_ranges(ranges: str) -> list[int]:
    """A range list of the results, such as "73-80,95"."""
    spans = [span.split("-") for span in ranges.split(",") if span]
    return [sample for span in spans for sample in range(int(span[0]), int(span[-1]) + 1)]


def samples_of(finding: Json) -> list[int]:
    return expand_ranges(finding["ranges"])


@dataclass
class Evidence:
    case: Case
    program: Path
    capture: Path
    strict_unwinder: str = f"strict={STRICT_UNWINDER}"  # the one that claims are about, as -u takes it

    def tool(self, name: str, *arguments: object) -> str:
        """The output of one of the architecture's binutils, run in the program's folder."""
        command = [self.case.architecture.tool(name), *map(str, arguments)]
        result = subprocess.run(command, cwd=self.program.parent, capture_output=True, text=True)
        assert result.stdout or not result.returncode, result.stderr
        return result.stdout

    @cached_property
    def metadata(self) -> Json:
        return dict(json.loads((self.capture / "capture.json").read_text()))

    @cached_property
    def symbols(self) -> dict[str, range]:
        """The ELF addresses of each symbol of the program, as it was linked. A label's range is empty."""
        symbols = {}
        listing = self.tool("nm", "--defined-only", "--portability", LINKED)
        # GCC's link-time optimiser leaves symbols without a name.
        for name, address, size in re.findall(r"^(\S+) \S (\w+) ?(\w*)$", listing, re.MULTILINE):
            symbols[name] = range(int(address, 16), int(address, 16) + int(size or "0", 16))
        return symbols

    @cached_property
    def truth(self) -> list[Json]:
        """Every sample's true stack, as `unwind --format jsonl` prints it. For small targets."""
        return list(stream_stacks(self.capture, "execution"))

    @cached_property
    def distinct_stacks(self) -> list[list[Json]]:
        """Each different true stack once. Its frames are shared between stacks, so their SP means nothing."""
        shared: dict[object, Json] = {}
        stacks: dict[object, list[Json]] = {}
        for sample in stream_stacks(self.capture, "execution"):
            places = tuple((frame["module"], frame["pc"], frame["kind"]) for frame in sample["frames"])
            if places and places not in stacks:
                stacks[places] = list(map(shared.setdefault, places, sample["frames"]))
        return list(stacks.values())

    @cached_property
    def innermost_frames(self) -> list[Json]:
        return list({id(frames[0]): frames[0] for frames in self.distinct_stacks}.values())

    @cached_property
    def builtin(self) -> Json:
        """The strict built-in unwinder's run, as in `check --json`."""
        (run,) = check("-u", self.strict_unwinder, self.capture).values()
        return dict(run)

    def address_in_program(self, frame: Json) -> int | None:
        """The ELF address of a frame of the program's own; for a caller, an address within the call."""
        if not (frame["module"] or "").endswith(f"/{self.program.name}"):
            return None
        return int(frame["offset"], 16) - (1 if frame["kind"] == "return" else 0)

    def is_in(self, frame: Json, function: str) -> bool:
        """The function may be the program's or a library's."""
        address = self.address_in_program(frame)
        if address is None or function not in self.symbols:
            return bool(frame["symbol"] == function)
        return address in self.symbols[function] or address == self.symbols[function].start

    def samples_with_cause(self, cause: str) -> set[int]:
        """The samples that the strict built-in unwinder gets wrong for this cause."""
        findings = [finding for finding in self.builtin["findings"] if finding["cause"] == cause]
        return {sample for finding in findings for sample in samples_of(finding)}

    def sampled_addresses(self) -> dict[str, list[int]]:
        """The ELF addresses at which a true stack is known, by build ID. Code without one is left out."""
        modules: dict[str, set[int]] = {}
        for frame in self.innermost_frames:
            if (frame["module"] or "").startswith("/") and frame["offset"]:
                modules.setdefault(frame["module"], set()).add(int(frame["offset"], 16))
        addresses = {}
        for module, offsets in modules.items():
            path = self.capture / "root" / module.lstrip("/")
            notes = self.tool("readelf", "--notes", path) if path.is_file() else ""
            if build_id := re.search(r"Build ID: (\w+)", notes):
                addresses[build_id[1]] = sorted(offsets)
        return addresses
