"""
The frozen captures. Run as a program, this records them afresh for the architectures named, or for all.
Each architecture has one archive, because a thousand small files would take several times the room.
"""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from conformance.builder import build, program_name
from conformance.captures import record_options, run_recorder
from conformance.cases import Case, covering_cases
from conformance.claims import verify_claims
from conformance.evidence import Evidence
from conformance.targets import Directive, find_targets
from driver.architectures import ARCHITECTURES
from driver.command import BUILD, REPOSITORY

# Where make unpacks them.
CAPTURES = BUILD / "share" / "unwindiff" / "suite" / "corpus" / "captures"

_TAR = ["tar", "--create", "--xz", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mtime=@0"]


def corpus_captures(folder: Path = CAPTURES) -> list[Path]:
    return sorted(path.parent for path in folder.glob("*/*/capture.json"))


def corpus_cases() -> list[Case]:
    """One case for each architecture of each target that needs no libc."""
    cases: dict[tuple[str, str, str], Case] = {}
    for target in find_targets():
        for case in covering_cases(target):
            if case.runtime != "libc" and case.engine == "qemu" and not case.words("corpus"):
                cases.setdefault((target.kind, target.name, case.architecture.name), case)
    return list(cases.values())


def _compact(case: Case) -> Case:
    """Debugging information and the padding between segments would be most of the corpus."""
    words = ("-Wl,-z,noseparate-code", "-Wl,-z,norelro")
    directives: list[tuple[str, tuple[str, ...]]]
    if "-fno-asynchronous-unwind-tables" in case.words("flags") or case.architecture.name == "arm":
        # Only -g gives these their .debug_frame. The other sections name the sources' folder.
        sections = ("--remove-section=.debug_*", "--remove-section=!.debug_frame")
        directives = [("flags", words), ("step", ("{triplet}-objcopy", *sections, "{program}"))]
    else:
        directives = [("flags", ("-g0", *words))]
    added = [Directive(name, "", arguments, __file__) for name, arguments in directives]
    return replace(case, target=replace(case.target, directives=(*added, *case.target.directives)))


def _freeze(case: Case, folder: Path, captures: Path) -> None:
    capture = captures / case.target.kind / f"{case.target.name}-{case.architecture}"
    capture.parent.mkdir(parents=True, exist_ok=True)
    build(case, folder)
    run_recorder(case, folder, capture, [*record_options(case), "--gdb", "all", "--label", "frozen=true"])
    verify_claims(Evidence(case, folder / program_name(case), capture))
    shutil.rmtree(folder)
    print(case, flush=True)


def regenerate(architecture: str) -> None:
    """The old archive stays until the new one is whole."""
    cases = [case for case in corpus_cases() if case.architecture == ARCHITECTURES[architecture]]
    # A capture holds the path that its program ran from, so this one says nothing about who recorded it.
    stage = Path(f"/tmp/corpus-{architecture}")
    stage.mkdir(mode=0o700)
    try:
        for case in cases:
            _freeze(_compact(case), stage / "bin", stage / "captures")
        subprocess.run([*_TAR, "--mode=u=rwX,go=rX", "--file=archive", "captures"], cwd=stage, check=True)
        shutil.move(stage / "archive", REPOSITORY / "corpus" / f"{architecture}.tar.xz")
    finally:
        shutil.rmtree(stage)


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        list(pool.map(regenerate, sys.argv[1:] or ARCHITECTURES))
