"""Remembers each test of a case that has passed, and its results, until a change could fail it."""

import hashlib
import json
import os
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Iterator

import pytest

from conformance.captures import capture_key, identity, record_options, build_key
from conformance.cases import Case
from conformance.targets import TARGETS
from driver.command import BUILD, REPOSITORY, UNWINDIFF


def _libraries(program: Path) -> list[str]:
    """ldd fails on a static or foreign program, which has none."""
    return re.findall(r"=> (/\S+)", subprocess.run(["ldd", program], capture_output=True, text=True).stdout)


def _deciding_files(expectations: tuple[str, ...]) -> Iterator[Path]:
    yield from (UNWINDIFF, *map(Path, expectations))
    for folder in "libexec", "lib", "test-programs/record":
        yield from (BUILD / folder).rglob("*")
    for folder in "conformance", "driver", "record":
        yield from (REPOSITORY / "pytest" / folder).glob("*.py")
    yield from TARGETS.glob("*/*_claims.py")
    yield from REPOSITORY.glob("corpus/expectations/*.json")


@cache
def _suite_key(expectations: tuple[str, ...]) -> str:
    files = sorted(path for path in _deciding_files(expectations) if path.is_file())
    programs = [UNWINDIFF, *(BUILD / "libexec" / "unwindiff").glob("adapter-*")]
    libraries = sorted({library for program in programs for library in _libraries(program)})
    digest = hashlib.sha256(repr([identity(library) for library in libraries]).encode())
    for path in files:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


class Pass:
    """It lies in the case's folder, so it goes when the program is built anew."""

    def __init__(self, item: pytest.Item, case: Case, cases_folder: Path) -> None:
        folder = cases_folder.resolve() / case.name
        self.item = item
        self.folder = folder
        self.path = folder / "passes" / hashlib.sha256(item.name.encode()).hexdigest()[:16]
        self.key = [
            _suite_key(tuple(item.config.option.expect)),
            build_key(case, folder),
            capture_key(case, record_options(case)),
        ]

    def _captures(self) -> list[list[object]]:
        """A capture that was recorded again has other samples than the stored results tell of."""
        return [[str(path), path.stat().st_mtime_ns] for path in sorted(self.folder.glob("*/capture.json"))]

    def replay(self) -> bool:
        stored = json.loads(self.path.read_text()) if self.path.exists() else {}
        if stored.get("key") != self.key or any(each not in self._captures() for each in stored["captures"]):
            return False
        self.item.user_properties += [(name, value) for name, value in stored["properties"]]
        return True

    def store(self) -> None:
        stored = {"key": self.key, "captures": self._captures(), "properties": self.item.user_properties}
        self.path.parent.mkdir(exist_ok=True)
        # Two runs may share the cache.
        unfinished = self.path.with_suffix(f".{os.getpid()}")
        unfinished.write_text(json.dumps(stored))
        unfinished.replace(self.path)
