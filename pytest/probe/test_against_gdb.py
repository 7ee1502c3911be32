"""At every instruction and in every frame, probe's addresses and values are those of a live GDB."""

import json
import os
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, takewhile
from pathlib import Path

import pytest

from conformance.evidence import expand_ranges
from driver.architectures import ARCHITECTURES
from driver.command import TIMEOUT_SECONDS, UNWINDIFF, check, unwind
from probe.subject import build, place, probe

VARIABLES = {
    "walk": "depth total big fixed inner lw.weight lw.low lw.high lw.half a[2] grid[1][2] "
    "p->value p->next->value table[1]".split(),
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
# A compiler may place a pointer in a slot before it stores it there. The two runs agree on what that points
# at only if their stacks hold the same leftovers, so both start from this environment.
ENVIRONMENT = {"PATH": os.environ["PATH"]}


@dataclass
class Run:
    program: Path
    steps: list
    unlocated: set  # variables that this compiler keeps nowhere for most of their lives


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
    emulator = ["setarch", "--addr-no-randomize", arch.qemu, "-seed", "1", "-g", "stub", program]
    with subprocess.Popen(emulator, cwd=folder, env=ENVIRONMENT) as qemu:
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
    program = build(arch, compiler, folder / "app", level, without_libc=True)
    clang = int(subprocess.check_output(["clang", "-dumpversion"], text=True).split(".")[0])
    unlocated = (
        {"depth", "lw.weight", "wide"} if (compiler, level) == ("clang", "-O2") and clang > 14 else set()
    )
    return Run(program, step_under_gdb(arch, program, folder), unlocated)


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
    wanted = {"depth", "lw.weight", "lw.high", "a[2]", "p->next->value", "product", "wide"}
    assert wanted - run.unlocated <= set(compared)


def compare_variable(ours, theirs, stack_shift, is_outer):
    """The two runs' stacks are `stack_shift` apart."""
    both_in_memory = "address" in ours and "address" in theirs
    if both_in_memory:
        assert int(ours["address"], 16) - theirs["address"] in (0, stack_shift), (ours, theirs)
    largest = {"depth": 2, "big": 2 * 2**32 + 7}.get(ours["variable"])
    if largest and ours["status"] == "optimised-out" and theirs.get("value", 0) > largest:
        # No call leads to that. GCC 14 may give a call's argument as s390x's r14, which the call overwrites.
        return "absent"
    if "value" not in ours or "value" not in theirs:
        # Only GDB has all of memory, and it takes a scratch register in an outer frame for unchanged.
        assert "value" not in ours and ("value" not in theirs or ours["status"] == "not-sampled"), (
            ours,
            theirs,
        )
        return "absent"
    if int(ours["value"]) == theirs["value"]:
        return "equal"
    # A slot that is not yet initialised may hold a part of an old stack address.
    both_in_memory |= "address" in theirs and ours["variable"] in (
        "lw.low",
        "lw.high",
    )  # bit fields have none
    assert both_in_memory and (not is_outer or ours["variable"] == "inner"), (ours, theirs)
    return "stale"


def pair_with_steps(capture, steps):
    """Returns the shift between the stacks, and {sample: GDB's frames} where GDB found the true frames."""
    samples = unwind(capture, "execution")
    # A repeated string instruction gives several samples, of which GDB's steps have the first.
    samples = [next(group) for _, group in groupby(samples, lambda sample: sample["frames"][0]["pc"])]
    shift = int(samples[0]["frames"][0]["sp"], 16) - steps[0]["chain"][0][1]
    pairs = {}
    for sample, step in zip(samples, steps, strict=True):
        frames = takewhile(lambda frame: frame["symbol"] != "main", sample["frames"])
        if step["chain"] == [[int(frame["pc"], 16), int(frame["sp"], 16) - shift] for frame in frames]:
            pairs[sample["sample"]] = step["frames"]
    if samples[0]["arch"] in ("ppc64le", "s390x"):
        # Where clang's CFI is wrong, GDB may have the true frames and yet wrong registers.
        for finding in check("-u", "builtin-strict", capture)["builtin-strict"]["findings"]:
            for index in expand_ranges(finding["ranges"]) if finding["cause"] == "bad-cfi" else ():
                pairs.pop(index, None)
    # clang 14 does not describe ARM64 prologues and epilogues.
    assert len(pairs) > 0.6 * len(steps)
    return shift, pairs


def test_values_and_addresses_equal_gdbs_in_every_frame(run):
    capture = run.program.with_name("capture")
    options = ["--from", "region", "--all-stacks", "--gdb", "off"]
    subprocess.run(
        [UNWINDIFF, "record", "-o", capture, *options, "--", run.program], env=ENVIRONMENT, check=True
    )
    stack_shift, pairs = pair_with_steps(capture, run.steps)
    tally, in_outer_frames = Counter(), set()
    for function, names in VARIABLES.items():
        lines = probe(run.program, function, *names, "--capture", capture)
        ours = {sample: list(frames) for sample, frames in groupby(lines, lambda line: line["sample"])}
        for sample, all_frames in pairs.items():
            theirs = [frame["variables"] for frame in all_frames if frame["function"] == function]
            hidden_by_gdb = function == "scaled" and not theirs
            for frame, answers in zip(ours.get(sample, []), theirs, strict=not hidden_by_gdb):
                for variable in [] if frame["in_prologue"] else frame["variables"]:
                    name, is_outer = variable["variable"], frame["frame"] > 0
                    result = compare_variable(variable, answers[name], stack_shift, is_outer)
                    tally[result] += 1
                    if result == "equal" and is_outer:
                        in_outer_frames.add(name)
    assert tally["stale"] < tally["equal"] / 20
    wanted = {"depth", "lw.weight", "lw.high", "a[2]", "grid[1][2]", "p->next->value", "factor"}
    assert wanted - run.unlocated <= in_outer_frames
