"""The frozen captures in corpus/captures/. Run as a program, this records them afresh."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from conformance.builder import build, program_name
from conformance.captures import record_options, run_recorder
from conformance.cases import Case, covering_cases
from conformance.claims import verify_claims
from conformance.evidence import Evidence
from conformance.targets import Directive, find_targets
from driver.architectures import ARCHITECTURES
from driver.command import REPOSITORY

CAPTURES = REPOSITORY / "corpus" / "captures"

# A capture holds the path that its program ran from, so this one says nothing about who recorded it.
_STAGE = Path("/tmp/corpus")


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
    flags = Directive("flags", "", ("-g0", "-Wl,-z,noseparate-code", "-Wl,-z,norelro"), __file__)
    return replace(case, target=replace(case.target, directives=(flags, *case.target.directives)))


def _freeze(case: Case, corpus: Path) -> None:
    stage = _STAGE / case.architecture.name
    capture = corpus / case.target.kind / f"{case.target.name}-{case.architecture}"
    capture.parent.mkdir(parents=True, exist_ok=True)
    build(case, stage)
    run_recorder(case, stage, capture, [*record_options(case), "--gdb", "all", "--label", "frozen=true"])
    verify_claims(Evidence(case, stage / program_name(case), capture))
    shutil.rmtree(stage)
    print(case, flush=True)


def _freeze_architecture(architecture: str, corpus: Path) -> None:
    for case in corpus_cases():
        if case.architecture.name == architecture:
            _freeze(_compact(case), corpus)


def regenerate() -> None:
    """The old corpus stays until the new one is whole."""
    _STAGE.mkdir(mode=0o700)
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, _STAGE)
        fresh = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=CAPTURES.parent))) / "captures"
        with ThreadPoolExecutor() as pool:
            list(pool.map(partial(_freeze_architecture, corpus=fresh), ARCHITECTURES))
        shutil.rmtree(CAPTURES, ignore_errors=True)
        fresh.rename(CAPTURES)


if __name__ == "__main__":
    regenerate()
