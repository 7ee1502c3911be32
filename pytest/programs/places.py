"""The distinct pairs of a build ID and an address at which samples were judged."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

from driver.command import UNWINDIFF

Places = dict[str, set[int]]


def judged_samples(run: dict[str, Any]) -> set[int]:
    lists = [run["correct_ranges"], *(finding["ranges"] for finding in run["findings"])]
    ends = (part.split("-") for ranges in lists for part in ranges.split(",") if part)
    return {index for pair in ends for index in range(int(pair[0]), int(pair[-1]) + 1)}


def build_id(file: Path) -> str | None:
    notes = subprocess.run(["readelf", "--notes", file], capture_output=True, text=True).stdout
    found = re.search(r"Build ID: (\w+)", notes)
    return found[1] if found else None


def judged_places(capture: Path, run: dict[str, Any]) -> Places:
    """Code without a build ID, such as a JIT compiler's, is left out."""
    judged = judged_samples(run)
    by_module: Places = defaultdict(set)
    command = [str(UNWINDIFF), "unwind", "--format", "jsonl", "--max-stack", "1", str(capture)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for sample in map(json.loads, process.stdout or ()):
            frame = sample["frames"][0]
            if sample["sample"] in judged and frame["module"]:
                by_module[frame["module"]].add(int(frame["offset"], 16))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    names = {module: build_id(capture / "root" / module.lstrip("/")) for module in by_module}
    return {name: by_module[module] for module, name in names.items() if name}


def count_distinct(all_places: list[Places]) -> int:
    merged: Places = defaultdict(set)
    for places in all_places:
        for name, addresses in places.items():
            merged[name] |= addresses
    return sum(map(len, merged.values()))
