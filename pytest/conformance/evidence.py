"""What a claim may look at: the built program, the true stacks and the verdicts."""

import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from conformance.builder import LINKED
from conformance.cases import Case
from driver.command import check, unwind

Json = dict[str, Any]


@dataclass
class Evidence:
    case: Case
    program: Path
    capture: Path

    def tool(self, name: str, *arguments: object) -> str:
        """The output of one of the architecture's binutils, run in the program's folder."""
        command = [self.case.architecture.tool(name), *map(str, arguments)]
        result = subprocess.run(command, cwd=self.program.parent, capture_output=True, text=True)
        assert result.stdout or not result.returncode, result.stderr
        return result.stdout

    @cached_property
    def symbols(self) -> dict[str, range]:
        """The ELF addresses of each symbol of the program, as it was linked. A label's range is empty."""
        symbols = {}
        for line in self.tool("nm", "--defined-only", "--portability", LINKED).splitlines():
            name, _, address, *size = line.split()
            start = int(address, 16)
            symbols[name] = range(start, start + (int(size[0], 16) if size else 0))
        return symbols

    @cached_property
    def truth(self) -> list[Json]:
        """The true stacks, as `unwind --format jsonl` prints them."""
        return unwind(self.capture, "execution")

    @cached_property
    def builtin(self) -> Json:
        """The built-in unwinder's run, as in `check --json`."""
        return check("-u", "builtin", self.capture)["builtin"]

    def address_in_program(self, frame: Json) -> int | None:
        """The ELF address of the frame's instruction (within the call, for a caller), if it is the program's."""
        if Path(frame.get("module") or "").name != self.program.name:
            return None
        return int(frame["offset"], 16) - (frame["kind"] == "return")

    def is_in(self, frame: Json, function: str) -> bool:
        """The function may be the program's or a library's."""
        address = self.address_in_program(frame)
        if address is None or function not in self.symbols:
            return frame.get("symbol") == function
        return address in self.symbols[function] or address == self.symbols[function].start

    def samples_with_cause(self, cause: str) -> set[int]:
        """The samples that the built-in unwinder gets wrong for this cause."""
        findings = [finding for finding in self.builtin["findings"] if finding["cause"] == cause]
        return {sample for finding in findings for sample in samples_of(finding)}


def samples_of(finding: Json) -> list[int]:
    return [sample for first, last in finding["samples"] for sample in range(first, last + 1)]
