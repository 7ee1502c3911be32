"""Runs `unwindiff audit`."""

import json
from typing import Any

from driver.architectures import ARCHITECTURES
from driver.command import REPOSITORY, unwindiff

AUDITED = {
    name: arch for name, arch in ARCHITECTURES.items() if (REPOSITORY / "arch" / name / "audit").is_dir()
}


def audit(*arguments: object, status: int | None = None) -> list[dict[str, Any]]:
    """The files of the results. An error always fails, and a contradiction by execution is one."""
    result = unwindiff("audit", "--json", "-", *arguments, status=status)
    results = json.loads(result.stdout or "{}")
    assert result.returncode in (0, 1), "\n".join([result.stderr, *results.get("problems", [])])
    return list(results["files"])


def decided_percent(file: dict[str, Any]) -> float:
    """Of the instructions under CFI."""
    counts = file["instructions"]
    decided = counts["proved"] + counts["refuted"]
    return float(100 * decided / (decided + counts["undecided"]))
