"""Builds, records and judges the program of one seed."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

from driver.command import check, unwindiff
from generator.machines import Machine
from generator.program import build


@dataclass
class Trial:
    machine: Machine
    seed: int
    program: Path
    capture: Path
    runs: dict[str, dict[str, Any]]  # as in `check --json`, by unwinder

    def failures(self, unwinder: str) -> list[str]:
        """Every sample must be correct, since the CFI is right and the samples hold all that it needs."""
        run, place = self.runs[unwinder], f"seed {self.seed}, {self.machine.name}, {unwinder}"
        if run["outcomes"].get("correct") == run["samples"] > 0:
            return []
        lines = [
            f"{place}: {finding['count']} {finding['outcome']} ({finding['cause']}) in {finding['symbol']}:"
            f" unwindiff explain {shlex.quote(str(self.capture))} {finding['first_sample']}"
            for finding in run["findings"]
        ]
        return lines or [f"{place}: the outcomes are {run['outcomes']}"]


def run_trial(machine: Machine, seed: int, unwinders: Sequence[str], folder: Path) -> Trial:
    """Replaces `folder`. GDB slows the recording down, so it is asked only if it is among the unwinders."""
    shutil.rmtree(folder, ignore_errors=True)
    program, capture = build(machine, seed, folder), folder / "capture"
    unwindiff("record", "-o", capture, "--gdb", "all" if "gdb" in unwinders else "off", "--", program)
    runs = check(*(word for name in unwinders for word in ("-u", name)), capture)
    return Trial(machine, seed, program, capture, runs)
