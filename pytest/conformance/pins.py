"""
What the built-in unwinder does on each sample of the corpus, judged against execution. Wrong or absent CFI
excuses its failures there, so nothing else notices when they change. docs/suite.md describes the file.
"""

import argparse
import json
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Iterable, Sequence

from conformance.corpus import corpus_captures
from conformance.evidence import Json, expand_ranges, samples_of
from driver.command import REPOSITORY, unwindiff

PINS = REPOSITORY / "corpus" / "builtin.pins"

_HEADER = """\
# What the built-in unwinder does on each frozen capture, judged against execution. `make pins` writes this.
# A sample that is not listed is correct. The stack pointers and registers are those that it gets right.
"""
_CAPTURE_LINE = re.compile(r"(\S+): (\d+ samples, .*)")
_VERDICT_LINE = re.compile(r"    (\d+(?:[-,]\d+)*): (.+)")
_SHOWN_CHANGES = 40


@dataclass
class Pin:
    """One capture's."""

    totals: str
    verdicts: dict[int, str] = field(default_factory=dict)  # of the samples that are not correct


@dataclass(frozen=True)
class Change:
    capture: str
    samples: tuple[int, ...]  # none where the capture's totals changed
    pinned: str
    found: str

    def __str__(self) -> str:
        where = f"{self.capture}, samples {_as_ranges(self.samples)}" if self.samples else self.capture
        return f"{where}: was {self.pinned}; is {self.found}"


def _as_ranges(samples: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(samples)), key=lambda pair: pair[1] - pair[0])
    spans = [[sample for _, sample in run] for _, run in runs]
    return ",".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)


def _pin_of(run: Json) -> Pin:
    right = {sample: values for values in run["right_values"] for sample in samples_of(values)}
    stack_pointers, registers = (
        sum(values[key] for values in right.values()) for key in ("stack_pointers", "registers")
    )
    pin = Pin(f"{run['samples']} samples, {stack_pointers} stack pointers, {registers} registers")
    failures = {
        sample: f"{finding['outcome']} ({finding['cause']}) in {finding['symbol']}"
        for finding in run["findings"]
        for sample in samples_of(finding)
    }
    for sample in sorted(set(range(run["samples"])) - set(expand_ranges(run["correct_ranges"]))):
        frames = right[sample]["frames"] if sample in right else 0
        pin.verdicts[sample] = f"{failures.get(sample, 'not judged')}, right frames: {frames}"
    return pin


def pins_of(runs: Iterable[Json]) -> dict[str, Pin]:
    """By KIND/TARGET-ARCH. The runs are one unwinder's."""
    return {"/".join(Path(run["input"]).parts[-2:]): _pin_of(run) for run in runs}


def judge(unwinder: object, captures: Sequence[Path]) -> list[Json]:
    """The runs of `check`. The unwinder is what -u takes."""
    result = unwindiff("check", "--json", "-", "-u", unwinder, *captures, status=None)
    assert result.returncode in (0, 1), result.stderr
    return list(json.loads(result.stdout)["runs"])


def format_pins(pins: dict[str, Pin]) -> str:
    lines = []
    for capture, pin in sorted(pins.items()):
        samples: dict[str, list[int]] = defaultdict(list)
        for sample, verdict in sorted(pin.verdicts.items()):
            samples[verdict].append(sample)
        lines.append(f"{capture}: {pin.totals}\n")
        lines += [f"    {_as_ranges(numbers)}: {verdict}\n" for verdict, numbers in samples.items()]
    return _HEADER + "".join(lines)


def read_pins(path: Path = PINS) -> dict[str, Pin]:
    pins: dict[str, Pin] = {}
    pin = None
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if match := _CAPTURE_LINE.fullmatch(line):
            pin = pins[match[1]] = Pin(match[2])
        elif pin and (match := _VERDICT_LINE.fullmatch(line)):
            pin.verdicts.update(dict.fromkeys(expand_ranges(match[1]), match[2]))
        elif not line.startswith("#"):
            raise ValueError(f"{path}:{number}: this is no pin; restore the file from git")
    return pins


def changes(runs: Iterable[Json], pinned: dict[str, Pin]) -> list[Change]:
    """How the runs differ from the pins, for better or worse. A capture without a run is not looked at."""
    found = []
    for capture, pin in pins_of(runs).items():
        old = pinned.get(capture, Pin("not pinned"))
        samples: dict[tuple[str, str], list[int]] = defaultdict(list)
        for sample in sorted(old.verdicts.keys() | pin.verdicts.keys()):
            samples[old.verdicts.get(sample, "correct"), pin.verdicts.get(sample, "correct")].append(sample)
        moved = [Change(capture, tuple(each), *pair) for pair, each in samples.items() if pair[0] != pair[1]]
        if not moved and old.totals != pin.totals:
            moved = [Change(capture, (), old.totals, pin.totals)]
        found += moved
    return found


def assert_as_pinned(runs: Iterable[Json]) -> None:
    found = changes(runs, read_pins())
    lines = [f"{len(found)} changes from {PINS.name}:", *map(str, found[:_SHOWN_CHANGES])]
    lines.append("Look at them with `unwindiff explain CAPTURE SAMPLE`. If they are meant, run `make pins`.")
    assert not found, "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="conformance.pins", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("-u", "--unwinder", default="builtin", help="hold this adapter to the pins")
    choice.add_argument("--renew", action="store_true", help="write the pins afresh")
    arguments = parser.parse_args()
    runs = judge(arguments.unwinder, corpus_captures())
    assert runs, "there is no frozen capture; `make` unpacks them"
    found = changes(runs, read_pins())
    print(*found, f"{len(found)} changes on {len(runs)} captures", sep="\n")
    if arguments.renew:
        PINS.write_text(format_pins(pins_of(runs)))
    return 1 if found and not arguments.renew else 0


if __name__ == "__main__":
    sys.exit(main())
