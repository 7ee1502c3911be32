"""
Writes the expectations for the frozen captures, each with its outcome and its exact count. The reasons come
from the other files, so a failure that none of them explains gets no entry, and goes on failing. The entries
for other versions than this machine's are kept.
"""

import json
import sys
from collections import Counter

from conformance.corpus import corpus_captures
from conformance.evidence import Json
from conformance.unwinders import UNWINDERS
from conformance.verdicts import FROZEN_EXPECTATIONS, general_expectations
from driver.command import unwindiff


def _explained_runs() -> list[Json]:
    options = [f"--expect={path}" for path in general_expectations()]
    options += [f"--unwinder={name}" for name in (*UNWINDERS, "gdb") if name != "builtin"]
    result = unwindiff("check", "--json", "-", *options, *corpus_captures(), status=None)
    assert result.returncode in (0, 1), result.stderr
    return list(json.loads(result.stdout)["runs"])


def _entries_of_other_versions(runs: list[Json]) -> Counter[str]:
    here = {(run["unwinder"], run["unwinder_version"]) for run in runs}
    counts: Counter[str] = Counter()
    for entry in json.loads(FROZEN_EXPECTATIONS.read_text())["expectations"]:
        count = entry.pop("count")
        if "min_version" in entry and (entry["unwinder"], entry["min_version"]) not in here:
            counts[json.dumps(entry)] = count
    return counts


def main() -> int:
    runs = _explained_runs()
    counts = _entries_of_other_versions(runs)
    unexplained = []
    for run in runs:
        subject = {"unwinder": run["unwinder"], "arch": run["arch"], "labels": {"frozen": "true"}}
        if "unsupported" in run:
            reason = f"Debian 12 has no {run['unwinder']} package for {run['arch']}."
            counts[json.dumps({**subject, "outcome": "unsupported", "reason": reason})] += run["outcomes"][
                "unsupported"
            ]
        subject.update(
            min_version=run["unwinder_version"], max_version=run["unwinder_version"], target=run["target"]
        )
        for finding in run["findings"]:
            entry = {**subject, **{key: finding[key] for key in ("outcome", "cause", "symbol")}}
            if finding["fails"]:
                unexplained.append(finding["command"])
            elif "expected" in finding:
                counts[json.dumps({**entry, "reason": finding["expected"]})] += finding["count"]
    if unexplained:
        print("No expectation gives a reason for these:", *unexplained, sep="\n")
        return 1
    lines = [json.dumps({"count": count, **json.loads(entry)}) for entry, count in sorted(counts.items())]
    FROZEN_EXPECTATIONS.write_text('{"version": 1, "expectations": [\n' + ",\n".join(lines) + "\n]}\n")
    print(f"{len(lines)} entries in {FROZEN_EXPECTATIONS.name}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
