"""The rows that the judge reads from a file."""

import subprocess
from pathlib import Path

from driver.command import BUILD

DWARF, EHABI, SFRAME = 1, 2, 4


def list_rows(arch: str, tables: int, path: Path, start: int, end: int) -> dict[range, str]:
    command = [BUILD / "test-programs" / "list_rows", arch, tables, path, start, end]
    rows = {}
    for line in subprocess.check_output(list(map(str, command)), text=True).splitlines():
        place, _, text = line.partition(" ")
        rows[range(*(int(number, 16) for number in place.split("-")))] = text
    return rows
