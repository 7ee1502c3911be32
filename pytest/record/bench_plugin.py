"""Measures the plugin against the stub and against a bare plugin, in one run. `make bench-plugin` runs it."""

import json
import struct
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from driver.architectures import ARCHITECTURES, Architecture
from driver.command import UNWINDIFF
from record.bench import measure, report
from record.recordings import Workshop

ROUNDS = 1_000
STEPS = 3_000
TRIES = 2
# More than the memory that the plugin shares with the harness. The file is sparse.
AREA_BYTES = 1 << 29


@dataclass(frozen=True)
class Run:
    seconds: float  # on the clock, since the plugin and the harness work side by side
    peak_kib: int
    instructions: int
    samples: int


def record(capture: Path, *arguments: object) -> Run:
    start = time.monotonic()
    cost = measure(UNWINDIFF, "record", "-o", capture, "--gdb", "off", *arguments)
    seconds = time.monotonic() - start
    metadata = json.loads((capture / "capture.json").read_text())
    return Run(seconds, cost.peak_kib, metadata["instructions"], metadata["samples"])


def quickest(capture: Path, *arguments: object) -> Run:
    """One slow run would spoil a difference, or even turn its sign."""
    return min((record(capture, *arguments) for _ in range(TRIES)), key=lambda run: run.seconds)


def run_bare(architecture: Architecture, plugin: str, area: Path, program: Path, rounds: int) -> float:
    with area.open("wb") as file:
        file.write(struct.pack("=I", list(ARCHITECTURES).index(architecture.name)))
        file.truncate(AREA_BYTES)
    command = [
        architecture.qemu,
        "-singlestep",
        "-plugin",
        f"{plugin},area={area}",
        str(program),
        str(rounds),
    ]
    start = time.monotonic()
    subprocess.run(command, check=True)
    return time.monotonic() - start


def sampling_rate(capture: Path, engine: str, program: Path, steps: int) -> float:
    few, many = (
        quickest(capture, "--engine", engine, "--max-samples", count, "--", program, ROUNDS)
        for count in (steps, 4 * steps)
    )
    return (many.samples - few.samples) / (many.seconds - few.seconds)


def bench(architecture: Architecture, program: Path, plugin: str, folder: Path) -> bool:
    """Each rate comes from the difference between two runs, which leaves out the start-up."""
    capture, counts = folder / "capture", (ROUNDS, 10 * ROUNDS)
    few, many = (record(capture, "--whole", "--visits", 1, "--", program, count) for count in counts)
    bare_few, bare_many = (
        run_bare(architecture, plugin, folder / "area", program, count) for count in counts
    )
    followed = (many.instructions - few.instructions) / (many.seconds - few.seconds)
    stepped = sampling_rate(capture, "qemu", program, STEPS)
    sampled = sampling_rate(capture, "plugin", program, 30 * STEPS)
    slowdown = (many.seconds - few.seconds) / (bare_many - bare_few)
    growth = many.peak_kib / few.peak_kib
    print(f"  in a second: {followed:.0f} instructions or {sampled:.0f} samples; the stub {stepped:.0f}")
    return all(
        [
            report("following, over the stub", followed / stepped, ">= 500", followed / stepped >= 500),
            report("sampling, over the stub", sampled / stepped, ">= 30", sampled / stepped >= 30),
            report("time, over a plugin that reads registers", slowdown, "<= 3", 0 < slowdown <= 3),
            report("memory at ten times the instructions", growth, "<= 1.1", growth <= 1.1),
        ]
    )


def main(plugin: str, *names: str) -> int:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        workshop = Workshop(Path(folder))
        for architecture in (ARCHITECTURES[name] for name in names or ARCHITECTURES):
            print(f"the plugin on {architecture}")
            program = workshop.build(architecture, "workload.c", "-static")
            results.append(bench(architecture, program, plugin, Path(folder)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
