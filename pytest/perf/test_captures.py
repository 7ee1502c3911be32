"""A capture's perf.data is the real format: perf reads it, and we read it as we would anyone's."""

import json

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import unwind, unwindiff
from perf.builder import EVENT, Recording
from perf.real import build_workload, script, stand_in


def capture_of(arch, folder):
    """The first steps of a signal handler's callee, so that the stacks have frames of every kind."""
    program = build_workload(folder / "workload", "-Wl,-z,now", arch=ARCHITECTURES[arch])
    options = ["--from", "middle", "--max-samples", 200, "--stack-size", 16384, "--gdb", "off"]
    unwindiff("record", "-o", folder / "capture", *options, "--", program, 1, "signal")
    return folder / "capture"


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return capture_of("x86_64", tmp_path_factory.mktemp("x86_64"))


@pytest.fixture(scope="module")
def foreign_capture(tmp_path_factory):
    return capture_of("aarch64", tmp_path_factory.mktemp("aarch64"))


def frames(lines, *keys):
    return [[tuple(frame[key] for key in keys) for frame in line["frames"]] for line in lines]


def test_perf_script_unwinds_a_capture(capture):
    printed = script(capture / "perf.data", "--symfs", capture / "root")
    truth = unwind(capture, "execution")

    assert [[(file,) for _, _, file in sample.frames] for sample in printed] == frames(truth, "module")
    for sample in printed:
        names = [symbol for _, symbol, _ in sample.frames]
        assert names[:3] == ["middle", "outer", "handler"] and "main" in names and names[-1] == "_start"


def test_perf_as_an_unwinder_has_the_true_addresses_and_kinds(capture):
    assert frames(unwind(capture, "perf"), "pc", "kind") == frames(unwind(capture, "execution"), "pc", "kind")


def test_perf_may_be_asked_about_some_samples_only(capture):
    chosen = ("--samples", "3,150")
    assert frames(unwind(capture, "perf", *chosen), "pc") == frames(
        unwind(capture, "execution", *chosen), "pc"
    )


@pytest.mark.parametrize("unwinder", ["builtin", "libunwind", "libdw"])
def test_an_arm64_recording_unwinds_on_any_host(unwinder, foreign_capture):
    lines = unwind(foreign_capture / "perf.data", unwinder, "--symfs", foreign_capture / "root")
    assert len(lines) == 200 and {line["arch"] for line in lines} == {"aarch64"}
    assert all(names[:3] == [("middle",), ("outer",), ("handler",)] for names in frames(lines, "symbol"))


def with_stand_in(folder, body, status=0):
    """Unwinds three samples with a script in perf's place."""
    records = [
        EVENT.mapping(1, 0x7000, 0x1000, "/lib"),
        *(EVENT.sample(time, 0x7010, abi=1) for time in (2, 3, 4)),
    ]
    path = Recording(records).save(folder)
    result = unwindiff(
        "unwind",
        "-u",
        "perf",
        "--format",
        "jsonl",
        path,
        env=stand_in(folder, body),
        status=status,
    )
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


@pytest.mark.parametrize("base", ["", "70"], ids=["file-offsets", "addresses"])
def test_both_of_perfs_ways_to_print_a_frame_are_understood(base, tmp_path):
    lines, _ = with_stand_in(
        tmp_path, f"printf '7 0.000000003: \\n\\t{base}10 (/lib)\\n\\t{base}23 (/lib)\\n\\n'"
    )
    assert [line["stop"] for line in lines] == ["unasked", "unstated", "unasked"]
    assert frames(lines, "pc")[1] == [("0x7010",), ("0x7024",)]


def test_a_perf_that_crashes_costs_one_sample_and_leaves_the_rest_unasked(tmp_path):
    lines, _ = with_stand_in(tmp_path, "printf '7 0.000000002: \\n\\t10 (/lib)\\n\\n'; kill -SEGV $$")
    assert [line["stop"] for line in lines] == ["unstated", "crash", "unasked"]


def test_a_perf_that_fails_is_quoted(tmp_path):
    assert "cannot do that" in with_stand_in(tmp_path, "echo cannot do that >&2; exit 3", status=2)[1]


def test_an_architecture_that_perf_lacks_is_unsupported(tmp_path):
    body = "echo 'unwind: target platform=x86 is not supported' >&2; printf '7 0.000000002: \\n\\n'"
    assert with_stand_in(tmp_path, body)[0][0]["stop"] == "unsupported"
