"""At every instruction and in every frame, probe's addresses and values are those of a live GDB."""

import json
import os
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import TIMEOUT_SECONDS
from probe.subject import build, place, probe

VARIABLES = {
    "walk": "depth total big fixed inner lw.weight lw.low lw.high lw.half a[2] grid[1][2] "
    "link.next->value p->value p->next->value table[1]".split(),
    "scaled": ["factor", "product", "item->value"],
    "aligned": ["seed", "wide"],
    "forgetful": ["passed", "successor"],
}
PLACES = [*VARIABLES, *map(place, ["walk-recursion", "walk-return", "scaled-call", "aligned-call"])]
BUILDS = [
    (arch, compiler, level)
    for arch in ARCHITECTURES.values()
    for compiler in ("gcc", "clang")
    for level in ("-O0", "-O2")
]


@dataclass
class Run:
    program: Path
    steps: list


def step_under_gdb(arch, program, folder):
    points = [
        {**point, "function": function}
        for where in PLACES
        for function in [where.split(":")[0]]
        for point in probe(
            program, where, "$params", *(name for name in VARIABLES[function] if name != "inner")
        )
    ]
    question, answer, socket = folder / "question.json", folder / "answer.json", folder / "stub"
    question.write_text(json.dumps({"variables": VARIABLES, "points": points}))
    with subprocess.Popen([arch.qemu, "-g", "stub", program], cwd=folder) as qemu:
        try:
            while not socket.exists() and qemu.poll() is None:
                time.sleep(0.01)
            script = Path(__file__).with_name("ask_gdb.py")
            subprocess.run(
                ["gdb-multiarch", "-nx", "-batch", program, "-ex", "target remote stub", "-x", script],
                env={**os.environ, "QUESTION": str(question), "ANSWER": str(answer), "DEBUGINFOD_URLS": ""},
                cwd=folder,
                timeout=TIMEOUT_SECONDS,
                check=True,
            )
        finally:
            qemu.kill()
    return json.loads(answer.read_text())


@pytest.fixture(scope="module", params=BUILDS, ids=lambda build: f"{build[0]}-{build[1]}{build[2]}")
def run(request, tmp_path_factory):
    arch, compiler, level = request.param
    folder = tmp_path_factory.mktemp("probe")
    program = build(arch, compiler, folder / "app", level, "-static")
    return Run(program, step_under_gdb(arch, program, folder))


def test_fetch_arguments_read_what_gdb_reads(run):
    compared = Counter()
    for step in run.steps:
        for fetched in step["fetched"]:
            frame = next(
                (frame for frame in step["frames"] if frame["function"] == fetched["function"]), None
            )
            # At an inlined copy's first instruction, GDB pretends that it has not been entered yet.
            theirs = frame["variables"].get(fetched["variable"], {}) if frame else {}
            if "value" in theirs:
                assert fetched["bits"] == theirs["value"] % 2 ** fetched["width"], fetched
                compared[fetched["variable"]] += 1
    assert {"depth", "lw.weight", "lw.high", "a[2]", "p->next->value", "product", "wide"} <= set(compared)
