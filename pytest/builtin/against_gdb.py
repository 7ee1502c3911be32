"""Asks live GDB at every instruction of four glibc programs, and fails if our unwinder does worse."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from driver.architectures import ARCHITECTURES, Architecture
from driver.command import REPOSITORY, check, unwindiff

SOURCES = [REPOSITORY / "ci/demo/demo.c", *sorted((Path(__file__).parent / "workloads").glob("*.c"))]


def incorrect(run: dict[str, Any], past_dump: set[int]) -> int:
    """Live GDB reads the whole stack, so the samples whose dump is too short count for neither."""
    return len({sample for finding in run["findings"] for sample in samples_of(finding)} - past_dump)


def samples_of(finding: dict[str, Any]) -> set[int]:
    bounds = [[int(number) for number in part.split("-")] for part in finding["ranges"].split(",")]
    return {sample for part in bounds for sample in range(part[0], part[-1] + 1)}


def record(source: Path, architecture: Architecture, folder: Path) -> Path:
    program = architecture.compile(source, folder / source.stem, "-Wl,-z,lazy", "-lm")
    unwindiff("record", "--gdb", "all", "-o", folder / "capture", "--", program)
    return folder / "capture"


def compare(capture: Path, program: str) -> bool:
    runs = check("-u", "builtin", "-u", "gdb", capture)
    cut = [finding for finding in runs["builtin"]["findings"] if finding["cause"] == "dump-limit"]
    past_dump = {sample for finding in cut for sample in samples_of(finding)}
    ours, gdbs = incorrect(runs["builtin"], past_dump), incorrect(runs["gdb"], past_dump)
    samples = runs["builtin"]["samples"] - len(past_dump)
    print(f"{runs['gdb']['arch']:8} {program:10} {samples:8} {ours:8} {gdbs:8}", flush=True)
    return ours <= gdbs and not runs["gdb"]["outcomes"].get("unasked")


def main(names: list[str]) -> int:
    """`names` narrows the run to some architectures or some programs, or both."""
    architectures = [name for name in names if name in ARCHITECTURES] or list(ARCHITECTURES)
    sources = [source for source in SOURCES if source.stem in names] or SOURCES
    is_as_right = True
    print(f"{'arch':8} {'program':10} {'samples':>8} {'builtin':>8} {'gdb':>8}  (incorrect samples)")
    for source in sources:
        for name in architectures:
            with tempfile.TemporaryDirectory() as folder:
                is_as_right &= compare(record(source, ARCHITECTURES[name], Path(folder)), source.stem)
    return 0 if is_as_right else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
