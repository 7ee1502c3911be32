"""Holds every #include against the table under "Layers" in docs/design.md. Usage: layers.py [REPOSITORY]"""

import re
import sys
from fnmatch import fnmatch
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

DESIGN = Path("docs/design.md")
ROOTS = ("arch", "unwinders", "harness")
# These hold the words that all others speak in.
BASE = ("arch", "unwinders")

Layers = dict[str, list[str]]


def read_layers(design: str) -> Layers:
    """From a folder to those that it may include. Both may have a `*`."""
    section = design.partition("\n## Layers\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `([\w/*-]+)` \|.*\|(.*)\|$", section, re.MULTILINE)
    return {folder: re.findall(r"`([\w/*-]+)`", allowed) for folder, allowed in rows}


def short_name(path: Path) -> str:
    return str(path.parent).removeprefix("harness/")


def may_include(layers: Layers, path: Path, included: Path) -> bool:
    folder, other = short_name(path), short_name(included)
    row = folder if folder in layers else next((each for each in layers if fnmatch(folder, each)), "")
    allowed = layers.get(row, [])
    if path.parts[0] == "harness":
        allowed = [*allowed, *BASE, "system"]
    return folder == other or any(fnmatch(other, each) for each in allowed)


def find_faults(repository: Path) -> list[str]:
    layers = read_layers((repository / DESIGN).read_text())
    paths = sorted(
        path.relative_to(repository) for root in ROOTS for path in (repository / root).rglob("*.[ch]")
    )
    folders = {short_name(path) for path in paths}
    graph: dict[str, set[str]] = {folder: set() for folder in folders}
    faults = [
        f"{DESIGN} lists no folder {each}"
        for each in folders
        if not any(fnmatch(each, row) for row in layers)
    ]
    faults += [
        f"{DESIGN} lists {row}, which has no C"
        for row in layers
        if not any(fnmatch(each, row) for each in folders)
    ]
    for path in paths:
        for number, line in enumerate((repository / path).read_text().splitlines(), 1):
            include = re.match(r'\s*#\s*include\s*["<](.*)[">]', line)
            if not include or not (
                include[1].startswith((*ROOTS, "pytest/", "targets/", "../")) and "/" in include[1]
            ):
                continue
            included = Path(include[1])
            graph[short_name(path)] |= {short_name(included)} - {short_name(path)}
            if not may_include(layers, path, included):
                faults.append(f"{path}:{number}: {DESIGN} does not let {short_name(path)} include {included}")
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        faults.append(f"these folders include each other: {' <- '.join(error.args[1])}")
    return faults


def main(arguments: list[str]) -> int:
    faults = find_faults(Path(arguments[0] if arguments else "."))
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
