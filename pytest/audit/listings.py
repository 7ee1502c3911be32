"""Assembly with one statement a line, whose instructions can be found by address, and mended."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from driver.architectures import Architecture
from driver.audits import audit

Json = dict[str, Any]


def addresses_of(architecture: Architecture, file: Path) -> dict[str, int]:
    listing = subprocess.check_output([architecture.tool("nm"), "--defined-only", str(file)], text=True)
    return {name: int(address, 16) for address, _, name in map(str.split, listing.splitlines())}


def is_instruction(line: str) -> bool:
    return bool(re.match(r"\s*([\w.]+:\s*)*(\.inst|\.byte|[a-z][\w.]*(\s|$))", line))


def finding_at(file: Json, address: int, table: str = "dwarf") -> Json | None:
    found = [
        finding
        for finding in file["findings"]
        if finding["table"] == table and int(finding["start"], 16) <= address < int(finding["end"], 16)
    ]
    assert len(found) <= 1, f"findings overlap at {address:#x}"
    return found[0] if found else None


@dataclass
class Listing:
    architecture: Architecture
    lines: list[str]
    folder: Path
    flags: tuple[str, ...] = ("-shared",)

    def build(self) -> tuple[Path, dict[int, int]]:
        """The file, and the address of each instruction by its line's index."""
        marked = [f"line_{i}: {line}" if is_instruction(line) else line for i, line in enumerate(self.lines)]
        source, file = self.folder / "listing.s", self.folder / "listing"
        source.write_text("\n".join([".text", *marked, '.section .note.GNU-stack, "", %progbits', ""]))
        self.architecture.compile(source, file, "-nostdlib", "-Wl,--eh-frame-hdr", *self.flags)
        symbols = addresses_of(self.architecture, file)
        return file, {int(name[5:]): address for name, address in symbols.items() if name.startswith("line_")}

    def audit(self) -> tuple[Json, dict[int, int]]:
        file, addresses = self.build()
        return audit(file)[0], addresses

    def mended(self) -> "Listing":
        """With each directive that the audit prints put before its instruction, as a user would."""
        file, addresses = self.audit()
        indexes = {address: index for index, address in addresses.items()}
        lines = list(self.lines)
        findings = [finding for finding in file["findings"] if finding["table"] == "dwarf"]
        directives = [directive for finding in findings for directive in finding.get("mend", [])]
        for directive in reversed(directives):
            lines.insert(indexes[int(directive["offset"], 16)], directive["text"])
        return Listing(self.architecture, lines, self.folder, self.flags)
