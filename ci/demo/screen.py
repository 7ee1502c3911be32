"""The screen that `make demo` ends with, from its results: one table, one fault and what to try next."""

import json
import os
import shlex
import sys
import textwrap
from typing import Any

Json = dict[str, Any]

OWN_CAUSES = ("unwinder", "guess", "unknown")
NO_VERDICT = ("unjudged", "unsupported", "unasked")
WIDTH = 100


def paragraph(text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH, break_on_hyphens=False)


def columns(rows: list[list[str]], align: str) -> list[str]:
    """The first column goes to the left, and the others as `align` says."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    aligns = ["<", *align * (len(widths) - 1)]
    return ["  " + "   ".join(map("{:{}{}}".format, row, aligns, widths)).rstrip() for row in rows]


def cell(run: Json | None) -> str:
    if not run or run.get("unsupported"):
        return "not tested"
    judged = sum(count for outcome, count in run["outcomes"].items() if outcome not in NO_VERDICT)
    own = sum(run["causes"].get(cause, 0) for cause in OWN_CAUSES)
    return f"{sum(run['causes'].values()):,} ({own:,}) of {judged:,}"


def table(runs: list[Json]) -> list[str]:
    architectures = list(dict.fromkeys(run["arch"] for run in runs))
    by_place = {(run["unwinder"], run["arch"]): run for run in runs}
    rows = [
        [name, *(cell(by_place.get((name, arch))) for arch in architectures)]
        for name in dict.fromkeys(run["unwinder"] for run in runs)
    ]
    before = (
        "unwindiff stopped a small C program at every instruction, asked each unwinder for the stack, and "
        "compared it with the calls that the program really made. These answers were wrong or cut short:"
    )
    after = (
        "In brackets: the unwinder's own fault. The others are due to the program's unwind tables (its CFI), "
        "or to what a profiler's sample leaves out. GDB is slow, so it is asked about fewer samples."
    )
    return [*paragraph(before), "", *columns([["", *architectures], *rows], ">"), "", *paragraph(after)]


def frame_text(stack: Json, level: int) -> str:
    index = level - stack["first"]
    if level == stack["depth"]:
        return "(the end)" if stack["stop"] == "root" else "(gives up)"
    return (
        str(stack["frames"][index]["symbol"] or stack["frames"][index]["pc"])
        if level < stack["depth"]
        else ""
    )


def fault(run: Json, finding: Json) -> list[str]:
    example = finding["example"]
    truth, answer = example["stacks"]
    rows = [["", "the true stack", f"{run['unwinder']}'s answer", ""]]
    for level in range(max(truth["first"], example["frame"] - 2), example["frame"] + 1):
        mark = "<- the first difference" if level == example["frame"] else ""
        rows.append([f"#{level}", frame_text(truth, level), frame_text(answer, level), mark])
    title = f"One fault, on {run['arch']} (samples that show it: {finding['count']:,}):"
    return [title, "", *columns(rows, "<"), "", *paragraph(example["sentence"])]


def choose_fault(runs: list[Json]) -> tuple[Json, Json] | None:
    """An unwinder's own before any other, and one that shows in the frames' names before a wrong register."""
    faults = [
        (run, finding)
        for run in runs
        for finding in run["findings"]
        if len(finding["example"]["stacks"]) == 2
    ]
    faults.sort(
        key=lambda pair: (pair[1]["cause"] == "unwinder", pair[1]["outcome"] == "short", pair[1]["count"])
    )
    return faults[-1] if faults else None


def next_steps(results: str, tools: str, finding: Json | None) -> list[str]:
    folder = os.path.dirname(results)
    steps = [
        [f"export PATH={shlex.quote(tools)}:$PATH", ""],
        *([[finding["command"], "# that fault in full"]] if finding else []),
        [f"unwindiff check {shlex.quote(folder)}", "# every finding"],
        ["unwindiff run -- ./app", "# a program of your own"],
    ]
    return ["Try next, or read docs/guide.md:", *columns(steps, "<")]


def main(path: str, tools: str) -> None:
    with open(path, encoding="utf-8") as file:
        runs = json.load(file)["runs"]
    chosen = choose_fault(runs)
    explanation = fault(*chosen) if chosen else ["No unwinder went wrong on any sample that was judged."]
    lines = ["", *table(runs), "", *explanation, "", *next_steps(path, tools, chosen[1] if chosen else None)]
    print("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
