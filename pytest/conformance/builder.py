"""Builds a case's program, with its libraries and post-link steps."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Iterable

from conformance.cases import Case
from conformance.targets import SUPPORT, TARGETS, TargetError

# A copy of the program as it was linked. Claims look symbols up here, so a step may strip the program.
LINKED = "linked"

_FLAGS = ["-g", "-fasynchronous-unwind-tables", "-D_GNU_SOURCE", "-Wl,--build-id", "-Wl,--eh-frame-hdr"]
_FREESTANDING = ["-DFREESTANDING", "-ffreestanding", "-fno-stack-protector", "-nostdlib"]
_RUNTIME_FLAGS = {
    "libc": ["-Wl,--wrap=main"],
    "freestanding": [*_FREESTANDING, str(SUPPORT / "start.S")],
    "own-start": [*_FREESTANDING, "-DOWN_START", str(SUPPORT / "start.S")],
}


def program_name(case: Case) -> str:
    """It is the module's name in findings and expectations."""
    return case.target.name


def expand(case: Case, words: Iterable[str], **more: object) -> list[str]:
    """Fills in {placeholders}."""
    values = {
        "arch": case.architecture.name,
        "triplet": case.architecture.triplet,
        "program": program_name(case),
        "here": case.target.source.parent,
        "python": sys.executable,
        **more,
    }
    expanded = list(words)
    for name, value in values.items():
        expanded = [word.replace(f"{{{name}}}", str(value)) for word in expanded]
    return expanded


def _setting(case: Case, key: str) -> list[str]:
    return expand(case, shlex.split(" ".join(choice.settings.get(key, "") for choice in case.toolchain)))


def compiler(case: Case) -> list[str]:
    return _setting(case, "c++" if case.target.language == "c++" else "c")


def linker(case: Case) -> str:
    return _setting(case, "linker")[0]


def build_commands(case: Case, folder: Path) -> list[list[str]]:
    """Each runs in `folder`."""
    target = case.target
    start = [
        *compiler(case),
        *_FLAGS,
        "-B",
        "linker",
        f"-I{SUPPORT}",
        f"-I{SUPPORT / case.architecture.name}",
    ]
    start += [f"-ffile-prefix-map={TARGETS}=targets", f"-ffile-prefix-map={folder}=."]
    if target.variant:
        start.append(f"-DVARIANT_{target.variant.upper().replace('-', '_')}")
    flags = _setting(case, "flags")
    library_flags = [flag for flag in flags if "pie" not in flag.lower()] + ["-DLIBRARY", "-fPIC", "-shared"]
    libraries = [
        [*start, *library_flags, "-o", name, str(target.source), *expand(case, own_flags)]
        for name, *own_flags in case.lines("library")
    ]
    sources = [target.source, *(target.source.parent / name for name in case.words("source"))]
    link = [*start, *flags, "-o", program_name(case), *map(str, sources), str(SUPPORT / "patterns.S")]
    link += [*_RUNTIME_FLAGS[case.runtime], *expand(case, case.words("flags"))]
    steps = [expand(case, line) for line in case.lines("step")]
    return [*libraries, link, ["cp", program_name(case), LINKED], *steps]


def run_step(command: list[str], folder: Path) -> None:
    try:
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise TargetError(f"cannot run {command[0]}: {error.strerror}; see `unwindiff doctor`") from error
    if result.returncode:
        raise TargetError(f"in {folder}:\n{shlex.join(command)}\n{result.stdout}{result.stderr}")


def build(case: Case, folder: Path) -> Path:
    """Builds in a folder that is new or empty, and returns the program."""
    found = shutil.which(linker(case))
    if not found:
        raise TargetError(f"{case} needs {linker(case)}; see `unwindiff doctor`")
    # A cross GCC's -fuse-ld finds only linkers that carry its triplet, but every driver takes `ld` from -B.
    (folder / "linker").mkdir(parents=True)
    (folder / "linker" / "ld").symlink_to(found)
    for command in build_commands(case, folder.resolve()):
        run_step(command, folder)
    return folder / program_name(case)
