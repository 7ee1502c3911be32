"""
Judges today's built-in unwinder and an earlier commit's on the same captures: those of the cases that the
suite had at that commit. Fails unless the shares of wrong answers and of stops for want of CFI are met.
"""

import subprocess
import sys
from collections import Counter
from pathlib import Path

from conformance.captures import record
from conformance.cases import Case, find_cases
from conformance.evidence import stream_stacks
from driver.command import BUILD, REPOSITORY, check

ADAPTER = "build/libexec/unwindiff/adapter-builtin"
LIST_CASES = "from conformance.cases import find_cases; print(*find_cases())"

WRONG, STOPPED = "wrong frame or register", "stops with no-cfi"
WRONG_OUTCOMES = ("wrong-frame", "wrong-register", "extra")
LARGEST_SHARES = {WRONG: 1 / 10, STOPPED: 1 / 5}


def build_commit(commit: str) -> Path:
    folder = BUILD / "commits" / commit
    if not (folder / ADAPTER).exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", commit], cwd=REPOSITORY)
        subprocess.run(["tar", "--extract"], input=archive, cwd=folder, check=True)
        subprocess.run(["make", "--silent", "BUILD=build", ADAPTER], cwd=folder, check=True)
    return folder


def cases_of(folder: Path) -> list[Case]:
    names = subprocess.check_output(
        [sys.executable, "-c", LIST_CASES], cwd=folder / "pytest", text=True
    ).split()
    todays = {case.name: case for case in find_cases(full=True)}
    for name in sorted(set(names) - set(todays)):
        print(f"left out, since the suite no longer has it: {name}")
    return [todays[name] for name in names if name in todays]


def count(capture: Path, unwinder: str) -> Counter[str]:
    (run,) = check("-u", unwinder, capture).values()
    counts = Counter({"samples": run["samples"], "correct": run["outcomes"].get("correct", 0)})
    counts[WRONG] = sum(run["outcomes"].get(outcome, 0) for outcome in WRONG_OUTCOMES)
    counts[STOPPED] = sum(stack["stop"] == "no-cfi" for stack in stream_stacks(capture, unwinder))
    return counts


def main(commit: str) -> int:
    folder = build_commit(commit)
    cases = cases_of(folder)
    earlier: Counter[str] = Counter()
    today: Counter[str] = Counter()
    for case in cases:
        capture = record(case).capture
        earlier += count(capture, f"earlier={folder / ADAPTER}")
        today += count(capture, "builtin")
    print(f"{f'{len(cases)} cases':24}{commit:>10}{'today':>10}")
    for name in ("samples", "correct", *LARGEST_SHARES):
        target = (
            f"  (target: at most {earlier[name] * LARGEST_SHARES[name]:,.0f})"
            if name in LARGEST_SHARES
            else ""
        )
        print(f"{name:24}{earlier[name]:10,}{today[name]:10,}{target}")
    return 0 if all(today[name] <= earlier[name] * share for name, share in LARGEST_SHARES.items()) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
