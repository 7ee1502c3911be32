"""
Holds groups against the confirmed faults of libunwind and libdw. Run as a program, this does so for the
results that are named. The reasons in corpus/expectations tell which fault a sample shows, and are kept from
the grouping.
"""

import json
import re
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from conformance.evidence import Json, samples_of
from driver.command import REPOSITORY, unwindiff

LIBRARIES = ("libunwind", "libdw")
GROUPS_PER_FAULT = 1.5
# Words of the reasons that give one fault in several ways. Any other reason is a fault of its own.
SPELLINGS = (
    "without .debug_frame support",
    "load_debug_frame derives a load offset",
    "no case for DW_CFA_val_offset",
    "a rule for a register above 16",
    "x86_64_abi_cfi preserves register 0",
    "takes a pc of 0 for the end",
    "as the return address and has no rule for it",
)


def _section(library: str) -> str:
    sections = (REPOSITORY / "docs" / "findings.md").read_text().split("\n## ")
    (section,) = (text for text in sections if text.startswith(library))
    return section


def documented_faults(library: str) -> int:
    """The rows of its tables in docs/findings.md."""
    return len(re.findall(r"^\| (?!Fault )", _section(library), re.MULTILINE))


def is_documented(library: str, runs: list[Json]) -> bool:
    """Whether those tables are for the version that ran."""
    heading = _section(library).partition("\n")[0]
    return all(run["unwinder_version"] in heading for run in runs if run["unwinder"] == library)


@dataclass
class Group:
    sentence: str
    faults: Counter[str]  # samples


def _group_afresh(results: Json) -> list[Json]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(results, file)
        file.flush()
        return list(json.loads(unwindiff("report", "--json", "-", file.name).stdout).get("groups", []))


def _take_faults(run: Json) -> dict[tuple[str, str, int], str]:
    """The fault of each sample that failed. This leaves the run as if no expectation had been given."""
    faults = {}
    for finding in run["findings"]:
        whole_reason = finding.pop("expected", f"unexplained: {finding['symbol']} in {run['input']}")
        finding["fails"] = False
        for steps in finding["steps"]:
            reason = steps.pop("expected", whole_reason)
            for sample in samples_of(steps):
                faults[run["unwinder"], run["input"], sample] = next(
                    (words for words in SPELLINGS if words in reason), reason
                )
    return faults


def groups_with_faults(runs: list[Json]) -> dict[str, list[Group]]:
    """By library. The runs must have been checked with their expectations."""
    runs = [run for run in runs if run["unwinder"] in LIBRARIES]
    faults = {key: fault for run in runs for key, fault in _take_faults(run).items()}
    groups = defaultdict(list)
    for group in _group_afresh({"version": 1, "runs": runs}):
        met = Counter(
            faults[group["unwinder"], finding["input"], sample]
            for finding in group["findings"]
            for sample in samples_of(finding)
        )
        groups[group["unwinder"]].append(Group(group["sentence"], met))
    return groups


def complaints(library: str, groups: list[Group]) -> list[str]:
    found = [
        f"one group has several faults: {group.sentence} {dict(group.faults)}"
        for group in groups
        if len(group.faults) > 1
    ]
    if len(groups) > GROUPS_PER_FAULT * documented_faults(library):
        found.append(f"{library} has over {GROUPS_PER_FAULT} groups for each fault")
    return found


def main() -> int:
    runs = [run for path in sys.argv[1:] for run in json.loads(Path(path).read_text())["runs"]]
    by_library, found = groups_with_faults(runs), []
    for library in LIBRARIES:
        groups = by_library[library]
        mixed = sum(len(group.faults) > 1 for group in groups)
        print(f"{library}: {len(groups)} groups, {mixed} of them mixed")
        if not is_documented(library, runs):
            print(
                f"not run, as docs/findings.md counts the faults of another version: the limits for {library}"
            )
            continue
        print(f"{library}: {documented_faults(library)} faults")
        found += complaints(library, groups) if groups else [f"the results have no group of {library}"]
    print(*found, sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
