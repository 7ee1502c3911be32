"""`make check-programs`: records and judges the runs of programs.toml, and leaves a table and a report."""

import argparse
import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from driver.command import BUILD, unwindiff
from programs import summary
from programs.places import Places, count_distinct, judged_places
from programs.runs import Run, RunFailed, hold_audit_against, judge, prepare, read_runs, record, unpack

LEAST_PLACES = 2_000_000


@dataclass(frozen=True)
class Outcome:
    runs: summary.Runs = field(default_factory=list)
    places: Places = field(default_factory=dict)
    problem: str = ""


def carry_out(run: Run, root: Path | None, work: Path) -> Outcome:
    start = time.monotonic()
    capture, results = work / f"{run}.capture", work / "results" / f"{run}.json"
    try:
        prepare(run, work / str(run))
        record(run, root, work / str(run), capture)
        judge(capture, results)
        hold_audit_against(capture)
    except (RunFailed, subprocess.SubprocessError) as error:
        return Outcome(problem=f"{run}: {error}")
    runs = json.loads(results.read_text())["runs"]
    places = judged_places(capture, summary.of(runs, "builtin")[0])
    print(f"{run}: {runs[0]['samples']:,} samples in {time.monotonic() - start:.0f} s", flush=True)
    return Outcome(runs, places)


def conclude(outcomes: list[Outcome], work: Path, least_places: int) -> list[str]:
    runs = [run for outcome in outcomes for run in outcome.runs]
    problems = [outcome.problem for outcome in outcomes if outcome.problem]
    if not runs:
        return problems
    places = count_distinct([outcome.places for outcome in outcomes])
    text = (
        f"Samples that are not correct, and in brackets those that are the unwinder's own fault:\n\n"
        f"{summary.table(runs)}\n{places:,} distinct pairs of a build ID and an address were judged. "
        f"{summary.unjudged_percent(runs):.3f}% of the samples are unjudged.\n"
    )
    (work / "table.md").write_text(text)
    unwindiff("report", work / "results", "--html", work / "report.html")
    print(f"\n{text}table: {work / 'table.md'}\nreport: {work / 'report.html'}")
    if places < least_places:
        problems.append(f"fewer than {least_places:,} pairs were judged")
    return problems + summary.problems(runs)


def main() -> int:
    parser = argparse.ArgumentParser(prog="make check-programs")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--few", action="store_true", help="the runs of `make check-all`")
    parser.add_argument("--only", default="", help="the runs whose PROGRAM-ARCH has this text")
    options = parser.parse_args()
    start = time.monotonic()
    listed = [run for run in read_runs() if run.few or not options.few]
    chosen = [run for run in listed if options.only in str(run)]
    if not chosen:
        parser.error(f"no run has {options.only!r} in its name")
    roots = [unpack(run, listed) for run in chosen]
    is_whole = not options.few and not options.only
    work = BUILD / ("programs" if is_whole else "some-programs")
    shutil.rmtree(work, ignore_errors=True)
    (work / "results").mkdir(parents=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(carry_out, chosen, roots, [work] * len(chosen)))
    problems = conclude(outcomes, work, LEAST_PLACES if is_whole else 1)
    for problem in problems:
        print(f"FAILED {problem}")
    print(f"{'failed' if problems else 'passed'} in {time.monotonic() - start:.0f} s")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
