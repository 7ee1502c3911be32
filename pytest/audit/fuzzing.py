"""Runs the audit's libFuzzer target from the hand-written listings: `FOLDER SECONDS`."""

import shutil
import subprocess
import sys
from pathlib import Path

from audit.cases import make_listing, read_cases
from driver.command import BUILD
from perf.fuzzing import run_fuzzer

SMALL = ("-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16",)


def fuzz(folder: Path, *limits: str) -> "subprocess.CompletedProcess[str]":
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, case in enumerate(read_cases()):
        listing, _ = make_listing(case, folder)
        has_sframe = case.architecture.name == "x86_64" and number % 4 == 0
        listing.flags += (*SMALL, *["-Wa,--gsframe,--no-warn"] * has_sframe, *["-g"] * (number % 8 == 1))
        shutil.copy(listing.build()[0], corpus / str(number))
    return run_fuzzer(BUILD / "tests" / "audit" / "fuzz_audit", corpus, folder, *limits)


def main(folder: str, seconds: str) -> int:
    result = fuzz(Path(folder), f"-max_total_time={seconds}")
    print(*result.stderr.splitlines()[-60 if result.returncode else -2 :], sep="\n")
    return result.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
