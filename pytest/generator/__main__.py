"""Puts generated programs to unwinders. The files of a seed that fails are kept."""

import argparse
import itertools
import re
import shutil
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generator.machines import MACHINES
from generator.trial import run_trial


def seed_range(text: str) -> range:
    match = re.fullmatch(r"(\d+)(?:-(\d+))?", text, re.ASCII)
    seeds = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not seeds:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a seed, such as 7, nor a range, such as 1-100")
    return seeds


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="fuzz-unwinders", description=__doc__)
    parser.add_argument("seeds", type=seed_range, nargs="+", help="seeds, and ranges such as 1-100")
    parser.add_argument("--unwinder", action="append", help="as `check -u` takes it; default: builtin")
    parser.add_argument("--arch", action="append", choices=list(MACHINES), help="default: all")
    parser.add_argument("--engine", choices=["qemu", "plugin"], default="qemu")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--folder", type=Path, required=True, help="where to build and record")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()

    def try_seed(work: tuple[int, str]) -> Counter[str]:
        seed, name = work
        folder = arguments.folder / f"{name}-{seed}"
        try:
            trial = run_trial(
                MACHINES[name], seed, arguments.unwinder or ["builtin"], folder, arguments.engine
            )
        except Exception as error:
            raise SystemExit(f"seed {seed}, {name}: {error}") from error
        failures = trial.cfi_failures() + [
            line for unwinder in trial.runs for line in trial.failures(unwinder)
        ]
        if failures:
            print("\n".join(failures), flush=True)
        else:
            shutil.rmtree(folder)
        samples = max(run["samples"] for run in trial.runs.values())
        return Counter(programs=1, samples=samples, failed=bool(failures))

    totals: Counter[str] = Counter()
    work = ((seed, name) for seed in itertools.chain(*arguments.seeds) for name in arguments.arch or MACHINES)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        # In batches, so that a range of any length takes little memory.
        while batch := list(itertools.islice(work, 64 * arguments.jobs)):
            totals += sum(pool.map(try_seed, batch), Counter())
    print(f"{totals['programs']} programs, {totals['samples']} samples; {totals['failed']} programs failed")
    return 1 if totals["failed"] else 0


sys.exit(main())
