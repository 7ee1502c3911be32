"""The table of all runs, and the conditions that they must meet. A run here is one of the results' JSON."""

from typing import Any

UNWINDERS = ("builtin", "libunwind", "libdw")
OWN_CAUSES = ("unwinder", "guess", "unknown")
MOST_UNJUDGED_PERCENT = 0.5

Runs = list[dict[str, Any]]


def own_faults(runs: Runs) -> int:
    return sum(run["causes"].get(cause, 0) for run in runs for cause in OWN_CAUSES)


def count(runs: Runs, outcome: str) -> int:
    return sum(run["outcomes"].get(outcome, 0) for run in runs)


def of(runs: Runs, unwinder: str) -> Runs:
    return [run for run in runs if run["unwinder"] == unwinder]


def cells(name: str, arch: str, runs: Runs) -> list[str]:
    ours = of(runs, "builtin")
    row = [name, arch, f"{sum(run['samples'] for run in ours):,}", f"{count(ours, 'unjudged'):,}"]
    for unwinder in UNWINDERS:
        chosen = of(runs, unwinder)
        failed = sum(sum(run["causes"].values()) for run in chosen)
        row.append(f"{failed:,} ({own_faults(chosen):,})")
    return row


def table(runs: Runs) -> str:
    rows = [["program", "architecture", "samples", "unjudged", *(f"{name} (own)" for name in UNWINDERS)]]
    for arch in sorted({run["arch"] for run in runs}):
        here = [run for run in runs if run["arch"] == arch]
        for name in sorted({run["target"] for run in here}):
            rows.append(cells(name, arch, [run for run in here if run["target"] == name]))
        rows.append(cells("all", arch, here))
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * (width - 1) + ("-" if place < 2 else ":") for place, width in enumerate(widths)])
    aligners = [str.ljust] * 2 + [str.rjust] * (len(widths) - 2)
    lines = (" | ".join(pad(cell, width) for pad, cell, width in zip(aligners, row, widths)) for row in rows)
    return "".join(f"| {line} |\n" for line in lines)


def unjudged_percent(runs: Runs) -> float:
    ours = of(runs, "builtin")
    return 100 * count(ours, "unjudged") / sum(int(run["samples"]) for run in ours)


def problems(runs: Runs) -> list[str]:
    """A fault of libunwind, libdw or GDB is a finding, and no problem."""
    found = [
        f"{run['unwinder']} was not judged on {run['target']}-{run['arch']}"
        for run in runs
        if not run["outcomes"].get("correct") and not run["causes"]
    ]
    found += [
        f"builtin is at fault on {finding['count']} samples: {finding['command']}"
        for run in of(runs, "builtin")
        for finding in run["findings"]
        if finding["cause"] in OWN_CAUSES
    ]
    if unjudged_percent(runs) >= MOST_UNJUDGED_PERCENT:
        found.append(f"{MOST_UNJUDGED_PERCENT}% of the samples or more are unjudged")
    return found
