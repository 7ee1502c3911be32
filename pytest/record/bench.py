"""Measures the recorder against its targets, each as a ratio within one run. `make bench-record` runs it."""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from driver.command import UNWINDIFF
from record.recordings import EMULATED, Workshop

FEW = 5_000
MANY = 10 * FEW


@dataclass(frozen=True)
class Cost:
    seconds: float  # of CPU, with the children's
    peak_kib: int  # of the process itself, since QEMU's would hide it


def measure(*command: object) -> Cost:
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    peak = 0
    while True:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = int(found[1]) if found else peak
        pid, status, usage = os.wait4(process.pid, os.WNOHANG)
        if pid:
            break
        time.sleep(0.01)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in ((0, 1) if "check" in command or "audit" in command else (0,)):
        sys.exit(f"{command} failed")
    return Cost(usage.ru_utime + usage.ru_stime, peak)


def report(name: str, value: float, target: str, is_met: bool) -> bool:
    print(f"  {name:<44}{value:8.2f}   target {target}{'' if is_met else '   MISSED'}", flush=True)
    return is_met


def bench(program: Path, bare_steps: str, folder: Path) -> bool:
    bare, record, check = {}, {}, {}
    for count in (FEW, MANY):
        capture = folder / str(count)
        bare[count] = measure(bare_steps, count, program, MANY)
        record[count] = measure(
            UNWINDIFF, "record", "-o", capture, "--gdb", "off", "--max-samples", count, "--", program, MANY
        )
        check[count] = measure(UNWINDIFF, "check", capture)
    # The difference between the two runs leaves out the start-up.
    bare_rate, rate = ((MANY - FEW) / (each[MANY].seconds - each[FEW].seconds) for each in (bare, record))
    size = sum(path.stat().st_size for path in (folder / str(MANY)).iterdir() if path.is_file()) / MANY
    record_growth, check_growth = (each[MANY].peak_kib / each[FEW].peak_kib for each in (record, check))
    print(f"  {rate:.0f} samples and {bare_rate:.0f} bare steps in a second of CPU")
    return all(
        [
            report("share of the bare step rate", rate / bare_rate, ">= 0.8", rate / bare_rate >= 0.8),
            report("bytes a sample, beside the modules", size, "< 100", size < 100),
            report(
                "memory of record at ten times the samples", record_growth, "<= 1.5", record_growth <= 1.5
            ),
            report("memory of check at ten times the samples", check_growth, "<= 1.5", check_growth <= 1.5),
        ]
    )


def main(bare_steps: str, *names: str) -> int:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        workshop = Workshop(Path(folder))
        for machine in EMULATED:
            if not names or machine.architecture.name in names:
                print(f"record on {machine.architecture}")
                results.append(
                    bench(workshop.build(machine.architecture, "workload.c"), bare_steps, Path(folder))
                )
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
