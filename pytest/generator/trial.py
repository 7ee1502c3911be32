"""Builds, records and judges the program of one seed."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

from driver.command import unwindiff
from generator.machines import Machine
from generator.program import build

Json = dict[str, Any]


@dataclass
class Trial:
    machine: Machine
    seed: int
    program: Path
    capture: Path
    runs: dict[str, Json]  # as in `check --json`, by unwinder
    cfi_findings: list[Json]

    def _describe(self, subject: str, findings: list[Json]) -> list[str]:
        return [
            f"seed {self.seed}, {self.machine.name}, {subject}: {finding['count']} samples in"
            f" {finding['symbol']}, cause {finding['cause']}:"
            f" {finding['command']}"
            for finding in findings
            # As on a real system, the signal trampoline may have no CFI.
            if (finding["symbol"], finding["cause"]) != ("restorer", "no-cfi")
        ]

    def cfi_failures(self) -> list[str]:
        """Where the judge's own walk finds fault with the CFI. Either the generator or the judge is wrong."""
        return self._describe("the CFI", self.cfi_findings)

    def failures(self, unwinder: str) -> list[str]:
        """Every sample that has a true stack must be correct: the CFI is right and the samples suffice."""
        run = self.runs[unwinder]
        if run["outcomes"].get("correct") and not {"unsupported", "unasked"} & set(run["outcomes"]):
            return self._describe(unwinder, run["findings"])
        return [f"seed {self.seed}, {self.machine.name}, {unwinder}: the outcomes are {run['outcomes']}"]


def run_trial(
    machine: Machine, seed: int, unwinders: Sequence[str], folder: Path, engine: str = "qemu"
) -> Trial:
    """Replaces `folder`. GDB slows the recording down, so it is asked only if it is among the unwinders."""
    shutil.rmtree(folder, ignore_errors=True)
    program, capture = build(machine, seed, folder), folder / "capture"
    # The plugin runs ahead only between samples.
    recording = ["--engine", engine, "--every", "5" if engine == "plugin" else "1"]
    unwindiff(
        "record", "-o", capture, *recording, "--gdb", "all" if "gdb" in unwinders else "off", "--", program
    )
    options = [word for name in unwinders for word in ("-u", name)]
    result = unwindiff(
        "check", "--json", "-", "--only", program.name, "--strict-cfi", *options, capture, status=None
    )
    assert result.returncode in (0, 1), result.stderr
    results = json.loads(result.stdout)
    runs = {run["unwinder"]: run for run in results["runs"]}
    return Trial(machine, seed, program, capture, runs, results["cfi"][0]["findings"])
