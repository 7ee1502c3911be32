"""Recordings made by the real perf, against `perf script` and against the calls that workload.c makes."""

import json
import re
import shutil
import subprocess

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import UNWINDIFF, check, unwind, unwindiff
from perf.binaries import Binary
from perf.real import CLOCK, DWARF, RECORD, build_workload, record_whole, run_perf, script

ROUNDS = 3000
UNWINDERS = ("builtin", "libunwind", "libdw")


def symbols(line):
    return [frame["symbol"] for frame in line["frames"]]


def in_spin(lines):
    found = [line for line in lines if symbols(line)[:1] == ["spin"]]
    assert len(found) > 10
    return found


def assert_spin_is_unwound(lines):
    for line in in_spin(lines):
        assert (symbols(line)[:3], line["stop"]) == (["spin", "middle", "outer"], "root")
        assert symbols(line)[-1] == "_start" or line["tid"] != line["pid"]


def heading(line):
    return tuple(line[key] for key in ("comm", "pid", "tid", "time", "period", "event"))


def has_the_frames_of(line, printed):
    """perf prints a caller's address minus one, and its older versions print file offsets."""
    return len(line["frames"]) == len(printed.frames) and all(
        file == frame["module"]
        and number + (frame["kind"] != "interrupted") in (int(frame["pc"], 16), int(frame["offset"], 16))
        for frame, (number, _, file) in zip(line["frames"], printed.frames)
    )


WAYS = {
    "plain": ((*CLOCK, *DWARF), ""),
    "compressed": ((*CLOCK, *DWARF, "-z"), ""),
    "pipe": ((*CLOCK, *DWARF, "-o", "-"), ""),
    "two-events": (("-e", "cpu-clock/call-graph=dwarf/", "-e", "task-clock/period=900000/", *DWARF), ""),
    "raw-data": ((*CLOCK, *DWARF, "--raw-samples", "--sample-cpu", "--weight"), ""),
    "build-ids-in-mappings": ((*CLOCK, *DWARF, "--buildid-mmap"), ""),
    "threads": ((*CLOCK, *DWARF), "threads"),
    "signal": ((*CLOCK, *DWARF), "signal"),
}


@pytest.mark.parametrize("way", WAYS)
def test_samples_and_frames_are_those_of_perf_script(way, workload, tmp_path):
    options, mode = WAYS[way]
    path = record_whole(tmp_path, options, workload, ROUNDS, mode)
    lines, printed = unwind(path), {sample.heading: sample for sample in script(path)}

    assert_spin_is_unwound(lines)
    # perf also prints the samples without user registers, to which it can give no user frames.
    assert (
        {key for key, sample in printed.items() if sample.frames} <= set(map(heading, lines)) <= set(printed)
    )
    assert [line["time"] for line in lines] == sorted(line["time"] for line in lines)
    for line in in_spin(lines):
        assert has_the_frames_of(line, printed[heading(line)])
    assert len({line["tid"] for line in lines}) == (3 if mode == "threads" else 1)
    assert len({line["event"] for line in lines}) == (2 if way == "two-events" else 1)


def test_counter_values_before_the_registers_are_skipped(workload, tmp_path):
    path = record_whole(tmp_path, ("-e", "{cpu-clock,task-clock}:S", *DWARF), workload, ROUNDS)
    assert_spin_is_unwound(unwind(path))


def test_a_live_pipe_is_read_from_standard_input(workload, tmp_path):
    recorder = ["perf", *RECORD, "-q", "-o", "-", "-z", *CLOCK, *DWARF, "--", workload, str(ROUNDS)]
    with subprocess.Popen(recorder, stdout=subprocess.PIPE, cwd=tmp_path) as perf:
        folded = subprocess.check_output([UNWINDIFF, "unwind", "--format", "folded", "-"], stdin=perf.stdout)
    assert b";main;outer;middle;spin " in folded


def test_the_weights_add_up_to_those_of_perf(workload, tmp_path):
    path = record_whole(tmp_path, (*CLOCK, *DWARF), workload, ROUNDS)
    folded = unwindiff("unwind", "--format", "folded", path).stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in folded) == sum(sample.heading[4] for sample in script(path))


def test_children_are_unwound_after_fork_and_after_exec(workload, tmp_path):
    other = shutil.copy(workload, tmp_path / "other")
    path = record_whole(tmp_path, (*CLOCK, *DWARF), workload, ROUNDS, other)
    lines = unwind(path)

    assert_spin_is_unwound(lines)
    assert set(map(heading, lines)) <= {sample.heading for sample in script(path)}
    processes = {(line["pid"], line["comm"], line["frames"][0]["module"]) for line in in_spin(lines)}
    assert (
        sorted(found[1:] for found in processes)
        == [("other", str(other))] + [("workload", str(workload))] * 2
    )


@pytest.mark.parametrize("options", [(), ("-z",)], ids=["build-ids", "no-build-ids"])
def test_stacks_go_through_the_vdso(options, workload, tmp_path):
    path = record_whole(tmp_path, (*CLOCK, *DWARF, *options), workload, ROUNDS, "clock")
    in_vdso = [line for line in unwind(path) if line["frames"][0]["module"] == "[vdso]"]
    assert in_vdso and all("read_clocks" in symbols(line) and line["stop"] == "root" for line in in_vdso)


def test_a_32_bit_child_is_unwound_beside_its_64_bit_parent(workload, tmp_path):
    child = build_workload(tmp_path / "child", "-static", arch=ARCHITECTURES["i386"])
    path = record_whole(tmp_path, (*CLOCK, *DWARF), workload, ROUNDS, child)
    for unwinder in UNWINDERS:
        lines = in_spin(unwind(path, unwinder))
        assert {(line["comm"], line["arch"]) for line in lines} == {("workload", "x86_64"), ("child", "i386")}
        assert all(symbols(line)[1:3] == ["middle", "outer"] and "main" in symbols(line) for line in lines)
    in_vdso = [line for line in unwind(path) if line["frames"][0]["module"] == "[vdso]"]
    assert any(line["arch"] == "i386" and "read_clocks" in symbols(line) for line in in_vdso)


def test_perfs_cache_stands_in_for_a_program_that_was_rebuilt(workload, tmp_path):
    program = build_workload(tmp_path / "program", "-Wl,--build-id=md5")
    path = record_whole(tmp_path, (*CLOCK, *DWARF), program, ROUNDS)
    recorded_id = Binary(program).build_id().hex()
    program.unlink()
    shutil.copy(workload, program)

    refused = unwindiff("unwind", "--format", "folded", path, env={"HOME": str(tmp_path / "elsewhere")})
    # Whole names are compared, since a sample may fall in one of the kernel's spinlock functions.
    assert "spin" not in re.split(r"[;\s]", refused.stdout) and recorded_id in refused.stderr
    assert (
        ";main;outer;middle;spin "
        in unwindiff("unwind", "--format", "folded", path, env={"HOME": str(tmp_path)}).stdout
    )


@pytest.mark.parametrize("options", [(), ("-z",)], ids=["plain", "compressed"])
def test_a_killed_perf_leaves_samples_that_are_read(options, workload, tmp_path):
    command = ["sh", "-c", f'"{workload}" {2 * ROUNDS}; kill -KILL $PPID']
    assert (
        run_perf(tmp_path, *RECORD, "-o", "perf.data", *CLOCK, *DWARF, *options, "--", *command).returncode
        == -9
    )
    assert "was killed" in unwindiff("unwind", "--format", "folded", tmp_path / "perf.data").stderr
    assert_spin_is_unwound(unwind(tmp_path / "perf.data"))


def test_frame_pointer_chains_are_printed_as_perf_prints_them_and_are_not_judged(workload, tmp_path):
    program = build_workload(tmp_path / "program", "-O0")
    path = record_whole(tmp_path, (*CLOCK, "-g"), program, ROUNDS)
    lines = [json.loads(line) for line in unwindiff("unwind", "--format", "jsonl", path).stdout.splitlines()]
    printed = {sample.heading: sample.frames for sample in script(path)}

    assert [line["sample"] for line in lines] == list(range(len(lines)))
    for line in in_spin(lines):
        assert line["stop"] == "recorded" and len(line["frames"]) == len(printed[heading(line)])
        for frame, (number, _, file) in zip(line["frames"], printed[heading(line)]):
            assert (frame["module"] or "[unknown]") == file and hex(number) in (frame["pc"], frame["offset"])
    assert ";main;outer;middle;spin " in unwindiff("unwind", "--format", "folded", path).stdout
    assert "stops here" not in unwindiff("unwind", path).stdout
    for command in (("check",), ("unwind", "-u", "libdw")):
        assert "perf record --call-graph dwarf" in unwindiff(*command, path, status=2).stderr


@pytest.mark.parametrize("options", [(), ("-z",)], ids=["plain", "compressed"])
def test_a_folder_of_several_writers_is_read_as_perf_reads_it(options, workload, tmp_path):
    path = record_whole(tmp_path, (*CLOCK, *DWARF, "--threads", *options), workload, ROUNDS, "threads")
    lines, printed = unwind(path), {sample.heading: sample for sample in script(path)}

    assert path.is_dir() and [line["time"] for line in lines] == sorted(line["time"] for line in lines)
    assert (
        {key for key, sample in printed.items() if sample.frames} <= set(map(heading, lines)) <= set(printed)
    )
    assert_spin_is_unwound(lines)
    assert check("-u", "perf", path, status=0)["perf"]["outcomes"]["correct"] > 0


def test_check_blames_a_small_dump_and_says_what_to_do(workload, tmp_path):
    def completeness(dump_size, status):
        path = record_whole(tmp_path, (*CLOCK, "--call-graph", f"dwarf,{dump_size}"), workload, ROUNDS)
        result = unwindiff("check", "-u", "builtin", "--min-complete", 80, "--json", "-", path, status=status)
        return json.loads(result.stdout)["completeness"][0]

    # The array in middle() is larger than this by itself.
    cut = completeness(128, status=1)
    assert cut["causes"][0]["cause"] == "dump-limit" and "--call-graph dwarf," in cut["advice"][0]
    assert cut["complete"] < 20 and completeness(8192, status=0)["complete"] > 80


@pytest.mark.parametrize("options", [(), ("-o", "-")], ids=["file", "pipe"])
def test_perf_as_an_unwinder_gives_the_frames_that_it_prints(options, workload, tmp_path):
    path = record_whole(tmp_path, (*CLOCK, *DWARF, *options), workload, ROUNDS, "signal")
    lines, printed = unwind(path, "perf"), {sample.heading: sample for sample in script(path)}
    assert all(has_the_frames_of(line, printed[heading(line)]) for line in in_spin(lines))
    assert any(frame["kind"] == "trampoline" for line in lines for frame in line["frames"])
