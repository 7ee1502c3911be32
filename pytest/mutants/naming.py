"""Whether the leading group of a mutant's regressions names what was planted."""

import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Sequence

from conformance.evidence import Json

REQUIRED_PERCENT = 90


def read_planted() -> dict[str, list[str]]:
    return tomllib.loads(Path(__file__).with_name("planted.toml").read_text())


@dataclass
class Naming:
    is_named: bool
    text: str

    @staticmethod
    def of(groups: Sequence[Json], planted: Sequence[str]) -> "Naming":
        """A group leads only if it has more than half of the samples."""
        if not groups:
            return Naming(False, "NOT NAMED: there is no group")
        first, total = groups[0], sum(group["count"] for group in groups)
        words = [*first["features"], *first["causes"]]
        is_named = 2 * first["count"] > total and any(
            fnmatchcase(word, pattern) for word in words for pattern in planted
        )
        extent = f"{first['count']} of {total} samples, in the first of {len(groups)} groups"
        return Naming(is_named, f"{'named' if is_named else 'NOT NAMED'} by {extent}: {first['sentence']}")
