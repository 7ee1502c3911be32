"""
Judges each mutant of the built-in unwinder. All must be caught, and none blamed on the CFI. In a run of all,
the leading group must also name the planted feature of nearly every one.
"""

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
from mutants.naming import REQUIRED_PERCENT, Naming, read_planted
from mutants.verdicts import Verdict, blame_of, judge

FOLDER = BUILD / "mutants"
ADAPTERS = BUILD / "libexec" / "unwindiff"
ORIGINALS = {"recovering": ADAPTERS / "adapter-builtin", "strict": ADAPTERS / "adapter-builtin-strict"}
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


def try_mutants(mutations: list[Mutation], reload: Path, jobs: int) -> list[tuple[Verdict, Naming]]:
    recipe = Recipe(*(shlex.split(os.environ[f"UNWINDIFF_MUTANT_{part}"]) for part in ("COMPILER", "INPUTS")))
    corpus, baseline = corpus_captures(), FOLDER / "originals.json"
    original = blame_of(judge(ORIGINALS, [*corpus, reload], baseline))
    pinned, planted = pins.read_pins(), read_planted()
    pins.assert_as_pinned(pins.judge(ORIGINALS["recovering"], corpus))

    def try_mutant(mutation: Mutation) -> tuple[Verdict, Naming]:
        folder = FOLDER / mutation.name
        adapter = {"strict" if mutation.strict else "recovering": recipe.build(mutation, folder)}
        others = [*(path for path in corpus if not path.name.startswith(LEFT_OUT)), reload]
        captures = corpus if mutation.in_recovery else others
        results = judge(adapter, captures, folder / "results.json", "--baseline", baseline)
        naming = Naming.of(results.get("groups", []), planted[mutation.name])
        if mutation.in_recovery:
            return Verdict.of_recovery(pins.changes(results["runs"], pinned)), naming
        return Verdict.of(blame_of(results), original), naming

    tried = []
    with ThreadPoolExecutor(jobs) as pool:
        for mutation, (verdict, naming) in zip(mutations, pool.map(try_mutant, mutations)):
            print(f"{mutation.name:26} {verdict}\n    {naming.text}", flush=True)
            if not verdict.passes:
                print(f"    {mutation.bug}; the adapter is {FOLDER / mutation.name / 'adapter'}")
            tried.append((verdict, naming))
    return tried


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
        tried = try_mutants(mutations, record_reload(), arguments.jobs)
    except MutationError as error:
        parser.exit(2, f"check-mutants: {error}\nBring pytest/mutants/mutations.toml up to date.\n")
    caught = sum(verdict.passes for verdict, _ in tried)
    named = sum(naming.is_named for _, naming in tried)
    print(f"{caught} of {len(tried)} mutants caught; the leading group names the planted feature of {named}")
    too_few_named = len(tried) == len(known) and 100 * named < REQUIRED_PERCENT * len(tried)
    if too_few_named:
        print(f"That is under {REQUIRED_PERCENT}%.")
    return 1 if caught < len(tried) or too_few_named else 0


sys.exit(main())
