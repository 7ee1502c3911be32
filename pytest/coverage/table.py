"""Counts the addresses whose rows the true stacks pass through, by what those rows are made of."""

import hashlib
import json
import subprocess
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from coverage.features import EXPLAINED, REQUIRED
from coverage.frames import read_fdes
from coverage.rows import row_features
from driver.command import UNWINDIFF


@dataclass
class Module:
    architecture: str
    path: Path
    addresses: set[int] = field(default_factory=set)


class Coverage:
    def __init__(self) -> None:
        # By content, so that the libc of many captures is read and counted once.
        self.modules: dict[bytes, Module] = {}

    def add_capture(self, capture: Path) -> None:
        used: dict[tuple[str, str], set[int]] = defaultdict(set)
        command = [str(UNWINDIFF), "unwind", "-u", "execution", "--format", "jsonl", str(capture)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as unwind:
            assert unwind.stdout
            for sample in map(json.loads, unwind.stdout):
                for frame in sample["frames"]:
                    if frame.get("module") and frame.get("offset"):
                        address = int(frame["offset"], 16) - (frame["kind"] == "return")
                        used[sample["arch"], frame["module"]].add(address)
        if unwind.returncode:
            raise subprocess.CalledProcessError(unwind.returncode, command)
        for (architecture, name), addresses in used.items():
            if (path := capture / "root" / name.lstrip("/")).is_file():
                content = hashlib.sha256(path.read_bytes()).digest()
                self.modules.setdefault(content, Module(architecture, path)).addresses |= addresses

    def counts(self) -> dict[str, Counter[str]]:
        """By architecture, and then by feature."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for module in self.modules.values():
            left = sorted(module.addresses)
            for fde in read_fdes(module.path):
                inside = slice(bisect_left(left, fde.addresses.start), bisect_left(left, fde.addresses.stop))
                if left[inside] and (instructions := fde.instructions()):
                    for address in left[inside]:
                        counts[module.architecture].update(row_features(fde, instructions, address))
                    del left[inside]
        return dict(sorted(counts.items()))


def gaps(counts: dict[str, Counter[str]]) -> list[str]:
    return [name for name in REQUIRED if not any(found[name] for found in counts.values())]


def _line(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def explanations() -> str:
    rows = [_line(", ".join(f"`{name}`" for name in names), reason) for names, reason in EXPLAINED.items()]
    return "\n".join([_line("Not covered", "Why"), "|---|---|", *rows])


def markdown(counts: dict[str, Counter[str]]) -> str:
    missing = gaps(counts)
    lines = ["# CFI coverage", "", "Distinct addresses in true stacks whose row uses each feature.", ""]
    lines += [_line("Feature", *counts), "|---|" + "--:|" * len(counts)]
    for name in REQUIRED:
        label = f"`{name}` **gap**" if name in missing else f"`{name}`"
        lines.append(_line(label, *(found[name] or "" for found in counts.values())))
    return "\n".join([*lines, "", explanations(), ""])
