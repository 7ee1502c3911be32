"""`make bench-check`: the time of `check` on a whole program, against that of its slowest unwinder."""

import json
import sys
import time

from adapters.bench import WORK, report
from driver.command import unwindiff

UNWINDERS = ("-u", "builtin", "-u", "libunwind", "-u", "libdw")
MOST_RATIO = 3
ROUNDS = 3


def time_check(capture: object) -> float:
    start = time.monotonic()
    status = unwindiff("check", *UNWINDERS, capture, status=None).returncode
    if status not in (0, 1):
        sys.exit(f"check exited with {status}")
    return time.monotonic() - start


def main() -> int:
    WORK.mkdir(parents=True, exist_ok=True)
    capture, figures = WORK / "python.capture", WORK / "python.json"
    program = (sys.executable, "-c", "import argparse, json, re")
    unwindiff("record", "-o", capture, "--whole", "--visits", 1, "--gdb", "off", "--", *program)
    unwindiff("bench", *UNWINDERS, "--rounds", ROUNDS, "--json", figures, capture)
    slowest = max(json.loads(figures.read_text())["runs"], key=lambda run: int(run["nanoseconds"]))
    needed = slowest["nanoseconds"] / 1e9
    taken = min(time_check(capture) for _ in range(ROUNDS))
    print(f"{slowest['samples']} samples: check {taken:.1f} s, {slowest['unwinder']} alone {needed:.1f} s")
    claim = f"check takes {taken / needed:.1f} times its slowest unwinder's time (at most {MOST_RATIO})"
    return 0 if report(claim, taken <= MOST_RATIO * needed) else 1


if __name__ == "__main__":
    sys.exit(main())
