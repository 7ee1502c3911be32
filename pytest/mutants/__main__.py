"""Judges each mutant of the built-in unwinder. All must be caught, and none blamed on the CFI."""

import argparse
import os
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conformance import pins
from conformance.builder import build
from conformance.captures import run_recorder
from conformance.cases import find_cases
from conformance.corpus import corpus_captures
from conformance.targets import TARGETS, read_targets
from driver.command import BUILD, REPOSITORY
from mutants.mutations import Mutation, MutationError, Recipe, read_mutations
from mutants.verdicts import Verdict, judge

FOLDER = BUILD / "mutants"
ORIGINALS = [BUILD / "libexec" / "unwindiff" / name for name in ("adapter-builtin", "adapter-builtin-strict")]
# Its CFI is wrong on purpose, yet the unmutated unwinder happens to stop at the right frame. A mutant that
# follows that CFI one step further is rightly told so.
LEFT_OUT = "entry_stub.repeating-"


def record_reload() -> Path:
    """The frozen corpus lacks dlclose and dlopen, which need libc. Only the calls back are sampled."""
    cases = find_cases(targets=read_targets(TARGETS / "layout" / "reload.c"))
    case = next(case for case in cases if case.architecture.name == "x86_64")
    folder = FOLDER / "reload"
    shutil.rmtree(folder, ignore_errors=True)
    build(case, folder)
    run_recorder(case, folder, folder / "capture", ["--from", "callback", "--every-call", "--gdb", "off"])
    return folder / "capture"


def try_mutants(mutations: list[Mutation], captures: list[Path], jobs: int) -> int:
    """Returns how many fail."""
    recipe = Recipe(*(shlex.split(os.environ[f"UNWINDIFF_MUTANT_{part}"]) for part in ("COMPILER", "INPUTS")))
    original = judge(ORIGINALS, captures)
    pinned = pins.read_pins()
    pins.assert_as_pinned(pins.judge(ORIGINALS[0], corpus_captures()))

    def try_mutant(mutation: Mutation) -> Verdict:
        adapter = recipe.build(mutation, FOLDER / mutation.name)
        if mutation.in_recovery:
            return Verdict.of_recovery(pins.changes(pins.judge(adapter, corpus_captures()), pinned))
        return Verdict.of(judge([adapter], captures), original)

    failures = 0
    with ThreadPoolExecutor(jobs) as pool:
        for mutation, verdict in zip(mutations, pool.map(try_mutant, mutations)):
            print(f"{mutation.name:26} {verdict}", flush=True)
            if not verdict.passes:
                failures += 1
                print(f"    {mutation.bug}; the adapter is {FOLDER / mutation.name / 'adapter'}")
    return failures


def main() -> int:
    known = {mutation.name: mutation for mutation in read_mutations()}
    parser = argparse.ArgumentParser(prog="check-mutants", description=__doc__)
    parser.add_argument("names", nargs="*", help="entries of mutations.toml; default: all")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth of them")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"mutations.toml has no {min(unknown)}")
    mutations = [known[name] for name in arguments.names or known][:: arguments.every]
    try:
        for mutation in mutations:
            mutation.apply((REPOSITORY / mutation.path).read_text())
        captures = [path for path in corpus_captures() if not path.name.startswith(LEFT_OUT)]
        captures.append(record_reload())
        failures = try_mutants(mutations, captures, arguments.jobs)
    except MutationError as error:
        parser.exit(2, f"check-mutants: {error}\nBring pytest/mutants/mutations.toml up to date.\n")
    passed = len(mutations) - failures
    print(f"{passed} of {len(mutations)} mutants caught, on {len(captures)} captures")
    return 1 if failures else 0


sys.exit(main())
