"""
Hand-written functions, one for each thing that the audit must understand. A file of listings/ has cases
that start with "# title". An instruction is proved unless its line ends with "@ WORD": refuted, no-cfi,
padding, or the reason why it is undecided. "{ name" and "}" start and end a function with its FDE.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from audit.listings import Listing
from driver.architectures import Architecture
from driver.audits import AUDITED


@dataclass(frozen=True)
class Case:
    architecture: Architecture
    title: str
    text: str

    def __str__(self) -> str:
        return f"{self.architecture}: {self.title}"


def read_cases() -> list[Case]:
    cases = []
    for name, architecture in AUDITED.items():
        text = (Path(__file__).parent / "listings" / f"{name}.txt").read_text()
        _, *parts = re.split(r"^# (.*)\n", text, flags=re.MULTILINE)
        cases += [Case(architecture, *pair) for pair in zip(parts[::2], parts[1::2])]
    return cases


def _expand(line: str) -> str:
    if line.startswith("{"):
        name = line.split()[1]
        return f".type {name}, %function; {name}: .cfi_startproc"
    return ".cfi_endproc" if line == "}" else line


def make_listing(case: Case, folder: Path) -> tuple[Listing, list[str]]:
    """With the word of each line."""
    lines = [line.partition(" @ ") for line in case.text.splitlines()]
    flags = ("-static",) if "{ _start" in case.text else ("-shared", "-Wl,-Bsymbolic")
    listing = Listing(case.architecture, [_expand(line) for line, _, _ in lines], folder, flags)
    return listing, [word for _, _, word in lines]
