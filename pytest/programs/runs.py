"""Reads programs.toml, and records and judges one of its runs."""

import json
import os
import shutil
import subprocess
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from driver.architectures import ARCHITECTURES, Architecture
from driver.command import BUILD, REPOSITORY, UNWINDIFF, unwindiff

USUAL_ARCHITECTURES = ("i386", "x86_64", "aarch64")
# Twice perf's default, so that fewer stacks end at the dump's limit.
STACK_SIZE = 16384
TIMEOUT_SECONDS = 2400


class RunFailed(Exception):
    """The program did not do its work, so its verdicts would say little."""


@dataclass(frozen=True)
class Run:
    name: str
    arch: Architecture
    command: list[str]
    prints: str
    packages: list[str] = field(default_factory=list)
    prepare: str = ""
    files: dict[str, str] = field(default_factory=dict)
    few: bool = False

    def __str__(self) -> str:
        return f"{self.name}-{self.arch}"


def read_runs() -> list[Run]:
    entries = tomllib.loads(Path(__file__).with_name("programs.toml").read_text())
    return [
        Run(name, ARCHITECTURES[arch], **entry)
        for name, entry in entries.items()
        for arch in entry.pop("arches", USUAL_ARCHITECTURES)
    ]


def unpack(run: Run, runs: list[Run]) -> Path | None:
    """The runs of one architecture share a root, and so one download."""
    if not run.packages:
        return None
    packages = sorted({name for each in runs if each.arch == run.arch for name in each.packages})
    command = [REPOSITORY / "ci" / "install-packages", "--root", run.arch.debian, *packages]
    return Path(subprocess.check_output([str(word) for word in command], text=True).strip())


def prepare(run: Run, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, text in run.files.items():
        (folder / name).write_text(text)
    settings = {"PATH": os.environ["PATH"], "HOME": str(folder), "GOCACHE": str(BUILD / "go-cache")}
    subprocess.run(["sh", "-ec", run.prepare], cwd=folder, env=settings, check=True)


def record(run: Run, root: Path | None, folder: Path, capture: Path) -> None:
    """The program gets none of the user's settings, which could change what it does."""
    options = ["--whole", "--visits", "1", "--stack-size", str(STACK_SIZE), "--label", f"target={run.name}"]
    program = ["--sysroot", str(root), "--", str(root / run.command[0])] if root else ["--", run.command[0]]
    settings = {name: text for name, text in os.environ.items() if name.startswith(("PATH", "UNWINDIFF_"))}
    result = subprocess.run(
        [str(UNWINDIFF), "record", "-o", str(capture), *options, *program, *run.command[1:]],
        cwd=folder,
        env={**settings, "HOME": str(folder)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
    )
    has_ended_well = not result.returncode and read_metadata(capture)["exit_status"] == 0
    if not has_ended_well or run.prints not in result.stderr:
        raise RunFailed(f"{run} should print {run.prints!r} and exit with 0:\n{result.stderr[-2000:]}")


def read_metadata(capture: Path) -> dict[str, object]:
    return dict(json.loads((capture / "capture.json").read_text()))


def judge(capture: Path, results: Path) -> None:
    """Status 1 says that an unwinder has findings, which is what the run is there to show."""
    checked = unwindiff("check", "--json", results, capture, status=None)
    if checked.returncode not in (0, 1):
        raise RunFailed(checked.stderr)


def hold_audit_against(capture: Path) -> None:
    """Status 1 says that some CFI is wrong, and 2 that execution contradicts the audit."""
    audited = unwindiff("audit", "--against", capture, status=None)
    if audited.returncode not in (0, 1):
        raise RunFailed(audited.stdout[-2000:] + audited.stderr)
