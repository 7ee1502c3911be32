"""Builds and records cases, and keeps both under a hash of everything that went into them."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Iterable, Iterator

from conformance.builder import build, build_commands, compiler, expand, linker, program_name, run_step
from conformance.cases import Case
from conformance.evidence import Evidence
from conformance.targets import SUPPORT, TARGETS, TargetError
from driver.command import BUILD, TIMEOUT_SECONDS, UNWINDIFF, unseal

CACHE = BUILD / "cases"

# make writes it from the recorder's sources. The unwindiff binary will not do: an unwinder is linked into it.
_RECORDER_HASH = BUILD / "share" / "unwindiff" / "suite" / "recorder.sha256"
_IN_PROCESS = BUILD / "libexec" / "unwindiff" / "in-process"

# The environment lies on the guest's stack and steers libc, so a user's own would change the samples.
_GUEST_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C", "TZ": "UTC0"}

_LIBRARIES = ("libc.so.6", "libgcc_s.so.1", "libstdc++.so.6")


def _digest(parts: Iterable[object]) -> str:
    """Where the targets lie changes nothing, so copies of the suite can share a cache."""
    return hashlib.sha256(repr(list(parts)).replace(str(TARGETS), "targets").encode()).hexdigest()[:16]


def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def identity(program: str) -> object:
    """Changes when the program is replaced, and costs less than asking it for its version."""
    found = shutil.which(program) or program
    return (found, os.stat(found).st_size, os.stat(found).st_mtime_ns) if os.path.exists(found) else found


@cache
def _library_identities(triplet: str) -> list[object]:
    command = [f"{triplet}-gcc", "-print-search-dirs"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    folders = listing.partition("libraries: =")[2].strip().split(":")
    return [identity(os.path.join(folder, name)) for folder in folders for name in _LIBRARIES]


def _sources(case: Case) -> set[Path]:
    """The target, the files that its header names, the support code, and whatever those include."""
    here = case.target.source.parent
    words = [word for directive in case.target.directives for word in expand(case, directive.words)]
    named = [here / piece for word in words for piece in re.split("[,=]|^-T", word) if len(piece) < 256]
    pending = [case.target.source, *named, *SUPPORT.glob("*"), *SUPPORT.glob(f"{case.architecture}/*")]
    sources = set()
    while pending:
        path = pending.pop().resolve()
        if path.is_file() and path not in sources:
            sources.add(path)
            included = re.findall(rb'include +"([^"]+)"', path.read_bytes())
            pending += [path.parent / os.fsdecode(name) for name in included]
    return sources


def build_key(case: Case, folder: Path) -> str:
    tools = [compiler(case)[0], linker(case), case.architecture.tool("as"), case.architecture.tool("gcc")]
    files = [(path, _file_digest(path)) for path in sorted(_sources(case))]
    libraries = _library_identities(case.architecture.triplet)
    return _digest([build_commands(case, folder), files, *map(identity, tools), libraries])


def record_options(case: Case, in_process: tuple[str, ...] = ()) -> list[str]:
    labels = {"target": case.target.name, "kind": case.target.kind, "engine": case.engine}
    labels.update((choice.axis, choice.name) for choice in case.toolchain)
    options = ["--engine", case.engine, *expand(case, case.words("record"))]
    options += [word for name, value in labels.items() for word in ("--label", f"{name}={value}")]
    if in_process:
        options += ["--gdb", "off", *(f"--in-process={name}" for name in in_process)]
    return options


def _tool_settings(case: Case) -> dict[str, str]:
    """The tools are looked for on the user's PATH, which the guest does not get."""
    qemu = shutil.which(case.architecture.qemu)
    found = {"UNWINDIFF_QEMU": qemu and os.path.dirname(qemu), "UNWINDIFF_GDB": shutil.which("gdb-multiarch")}
    return {name: value for name in found if (value := os.environ.get(name) or found[name])}


def _count_in_process(options: list[str]) -> int:
    return sum(option.startswith("--in-process") for option in options)


def capture_key(case: Case, options: list[str]) -> str:
    settings = _tool_settings(case)
    qemu = os.path.join(settings.get("UNWINDIFF_QEMU", ""), case.architecture.qemu)
    tools = [identity(qemu), identity(settings.get("UNWINDIFF_GDB", ""))]
    if _count_in_process(options):
        tools += [identity(str(path)) for path in sorted(_IN_PROCESS.glob(f"{case.architecture}/*"))]
    return _digest([_RECORDER_HASH.read_text(), options, tools])


def run_recorder(case: Case, folder: Path, capture: Path, options: list[str], **settings: str) -> None:
    """Records the program that was built in `folder`. The settings add to its environment."""
    command = [str(UNWINDIFF), "record", "-o", str(capture), *options, "--", f"./{program_name(case)}"]
    result = subprocess.run(
        command,
        cwd=folder,
        env={**_GUEST_ENVIRONMENT, **_tool_settings(case), **settings},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS * (1 + _count_in_process(options)),
    )
    if result.returncode:
        raise TargetError(f"cd {folder} && {' '.join(command)}\n{result.stdout}{result.stderr}")
    if case.lines("after"):
        unseal(capture)
    for line in case.lines("after"):
        run_step(expand(case, line, root=capture / "root"), folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Workers that want the same case take turns, and the second finds it done."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _is_current(stamp: Path, key: str) -> bool:
    return stamp.exists() and stamp.read_text() == key


def record(case: Case, cache_folder: Path = CACHE, in_process: tuple[str, ...] = ()) -> Evidence:
    """The case's program and capture, in CACHE/KIND/NAME/. Stamps are written last, after success."""
    folder = cache_folder.resolve() / case.name
    capture = folder / ("in-process" if in_process else "capture")
    with _locked(folder):
        stamp, key = folder / "build.key", build_key(case, folder)
        if not _is_current(stamp, key):
            shutil.rmtree(folder, ignore_errors=True)
            build(case, folder)
            stamp.write_text(key)
        options = record_options(case, in_process)
        stamp, key = folder / f"{capture.name}.key", capture_key(case, options)
        if not _is_current(stamp, key) or not capture.is_dir():
            stamp.unlink(missing_ok=True)
            run_recorder(case, folder, capture, options)
            stamp.write_text(key)
    return Evidence(case, folder / program_name(case), capture)
