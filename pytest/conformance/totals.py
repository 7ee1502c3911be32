"""How much a run of the suite judged. `python3 -m conformance.totals RESULTS.json...` adds up shards."""

import json
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conformance.unwinders import IN_PROCESS, UNWINDERS
from driver.architectures import ARCHITECTURES

MINIMUM_SAMPLES = 500_000
MINIMUM_ADDRESSES = 50_000
MINIMUM_TARGETS = 80
MAXIMUM_UNJUDGED_SHARE = 0.005
# No caller is true once libgcc has overwritten its own slots. A claim of that target limits these samples.
UNJUDGED_BY_DESIGN = ("root", "throw")

NO_VERDICT = ("unjudged", "unsupported", "unasked")


@dataclass
class Total:
    """One unwinder's."""

    outcomes: Counter[str] = field(default_factory=Counter)
    targets: set[tuple[str, str]] = field(default_factory=set)
    architectures: set[str] = field(default_factory=set)

    @property
    def judged(self) -> int:
        return sum(count for outcome, count in self.outcomes.items() if outcome not in NO_VERDICT)

    @property
    def unjudged_share(self) -> float:
        return self.outcomes["unjudged"] / max(1, self.judged + self.outcomes["unjudged"])


def add_up(documents: list[dict[str, Any]]) -> dict[str, Total]:
    totals: dict[str, Total] = {}
    for run in (run for document in documents for run in document["runs"]):
        total = totals.setdefault(run["unwinder"], Total())
        total.outcomes.update(run["outcomes"])
        if any(count for outcome, count in run["outcomes"].items() if outcome not in NO_VERDICT):
            total.targets.add((run["kind"], run["target"]))
            total.architectures.add(run["arch"])
    return totals


def count_addresses(documents: list[dict[str, Any]]) -> int:
    tables = [document.get("addresses", {}) for document in documents]
    return len({(module, address) for table in tables for module in table for address in table[module]})


def _misses(documents: list[dict[str, Any]], addresses: int) -> list[str]:
    totals = add_up(documents)
    runs = [run for document in documents for run in document["runs"]]
    others = add_up([{"runs": [run for run in runs if (run["kind"], run["target"]) != UNJUDGED_BY_DESIGN]}])
    misses = [f"fewer than {MINIMUM_ADDRESSES:,} addresses"] if addresses < MINIMUM_ADDRESSES else []
    for name in UNWINDERS:
        total = totals.get(name, Total())
        if total.judged < MINIMUM_SAMPLES:
            misses.append(f"{name} was judged on fewer than {MINIMUM_SAMPLES:,} samples")
        if len(total.targets) < MINIMUM_TARGETS:
            misses.append(f"{name} was judged on fewer than {MINIMUM_TARGETS} targets")
        share = others.get(name, Total()).unjudged_share
        if share >= MAXIMUM_UNJUDGED_SHARE:
            misses.append(f"{share:.2%} of {name}'s samples are unjudged")
    return misses


def _untested(totals: dict[str, Total]) -> list[str]:
    """A user's own unwinder is tested alone, and then ours are not missed."""
    ours = [*UNWINDERS, *IN_PROCESS] if totals.keys() & set(UNWINDERS) else []
    lines = []
    for name in dict.fromkeys([*ours, *totals]):
        missing = sorted(set(ARCHITECTURES) - totals.get(name, Total()).architectures)
        api = f" ({IN_PROCESS[name]})" if name in IN_PROCESS else ""
        lines += [f"not tested: {name}{api} on {', '.join(missing)}"] if missing else []
    return lines


def summarize(documents: list[dict[str, Any]]) -> tuple[list[str], list[str]]:
    """The lines to print, and the ways in which the run is smaller than the whole suite should be."""
    totals = add_up(documents)
    addresses = count_addresses(documents)
    lines = [f"{'unwinder':<18}{'targets':>8}{'judged':>12}{'correct':>12}{'unjudged':>10}"]
    for name, total in sorted(totals.items()):
        counts = f"{len(total.targets):>8}{total.judged:>12,}{total.outcomes['correct']:>12,}"
        lines.append(f"{name:<18}{counts}{total.unjudged_share:>10.3%}")
    if addresses:
        lines.append(f"{addresses:,} distinct (build ID, address) pairs")
    return lines + _untested(totals), _misses(documents, addresses)


def main(paths: list[str]) -> int:
    lines, misses = summarize([json.loads(Path(path).read_text()) for path in paths])
    print("\n".join(lines + [f"FAILED: {miss}" for miss in misses]))
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
