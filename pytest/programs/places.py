"""The distinct pairs of a build ID and an address at which samples were judged."""

import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

from conformance.evidence import expand_ranges, stream_stacks

Places = dict[str, set[int]]


def judged_samples(run: dict[str, Any]) -> set[int]:
    lists = [run["correct_ranges"], *(finding["ranges"] for finding in run["findings"])]
    return {index for ranges in lists for index in expand_ranges(ranges)}


def build_id(file: Path) -> str | None:
    notes = subprocess.run(["readelf", "--notes", file], capture_output=True, text=True).stdout
    found = re.search(r"Build ID: (\w+)", notes)
    return found[1] if found else None


def judged_places(capture: Path, run: dict[str, Any]) -> Places:
    """Code without a build ID, such as a JIT compiler's, is left out."""
    judged = judged_samples(run)
    by_module: Places = defaultdict(set)
    for sample in stream_stacks(capture, "builtin", "--max-stack", "1"):
        frame = sample["frames"][0]
        if sample["sample"] in judged and frame["module"]:
            by_module[frame["module"]].add(int(frame["offset"], 16))
    names = {module: build_id(capture / "root" / module.lstrip("/")) for module in by_module}
    return {name: by_module[module] for module, name in names.items() if name}


def count_distinct(all_places: list[Places]) -> int:
    merged: Places = defaultdict(set)
    for places in all_places:
        for name, addresses in places.items():
            merged[name] |= addresses
    return sum(map(len, merged.values()))
