"""What the reader makes of a recording, and what reading it costs."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping

from driver.command import BUILD, TIMEOUT_SECONDS, unwindiff

TEST_PROGRAMS = BUILD / "tests" / "perf"


def dump(source: Path | bytes, *symfs: Path, env: Mapping[str, str] | None = None) -> list[dict[str, Any]]:
    """The samples, as dump_samples.c prints them. Bytes go through a pipe."""
    result = subprocess.run(
        [
            str(word)
            for word in (TEST_PROGRAMS / "dump_samples", "-" if isinstance(source, bytes) else source, *symfs)
        ],
        input=source if isinstance(source, bytes) else b"",
        capture_output=True,
        env={**os.environ, **(env or {})},
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def completeness(*arguments: object, env: Mapping[str, str] | None = None) -> dict[str, Any]:
    """What `check` measures of its first unwinder, without GDB. The causes are a mapping to their shares."""
    results = json.loads(unwindiff("check", "--ask-gdb", "none", "--json", "-", *arguments, env=env).stdout)
    entry = results["completeness"][0]
    causes = {part["cause"]: part["share"] for part in entry["causes"]}
    return {**entry, "causes": causes, "advice": "\n".join(entry["advice"])}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(*command: object) -> Cost:
    """Runs a command that must succeed. GNU time takes the memory: a child of ours starts with our own."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["time", "--format", "%U %S %M", "--output", report.name, *map(str, command)]
        start = time.monotonic()
        subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        seconds = time.monotonic() - start
        user, system, kilobytes = map(float, report.read().split())
    return Cost(seconds, user + system, kilobytes / 1024)
