"""Values in a sample's frames. The expected ones are those that variables.c assigns."""

import re

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import unwindiff
from probe.subject import build, place, probe

X86_64 = ARCHITECTURES["x86_64"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(
        X86_64, "gcc", tmp_path_factory.mktemp("probe") / "app", "-O2", "-fPIE", "-pie", "-fno-ipa-ra"
    )


@pytest.fixture(scope="module")
def capture(program):
    unwindiff("record", "-o", f"{program}.capture", "--from", "region", "--gdb", "off", "--", program)
    return f"{program}.capture"


def values(frame):
    return [variable.get("value", variable["status"]) for variable in frame["variables"]]


@pytest.mark.parametrize("unwinder", [[], ["-u", "builtin"]], ids=str)
def test_each_level_of_a_recursion_has_its_own_values(program, capture, unwinder):
    sample = probe(program, "aligned", "seed", "--capture", capture)[0]["sample"]
    arguments = ["depth", "lw.weight", "p->value", "--capture", capture, "--sample", sample, *unwinder]
    frames = probe(program, "walk", *arguments)
    assert [values(frame) for frame in frames] == [
        ["0", "1024", "11"],
        ["1", "1025", "12"],
        ["2", "1026", "1"],
    ]
    assert [frame["frame"] for frame in frames] == [1, 2, 3]


def test_a_line_picks_the_samples_and_every_shape_prints(program, capture):
    names = ["lw", "colour", "ratio", "word", "word:string", "counter", "counter:x", "table"]
    frames = probe(program, place("shapes-call"), *names, "--capture", capture)
    assert {f"shapes:{frame['line']}" for frame in frames} == {place("shapes-call")}
    assert values(next(frame for frame in frames if frame["frame"] > 0)) == [
        "{inverse = -1, weight = 2, low = 3, high = -4, {half = 5, byte = 5}}",
        "GREEN",
        "0.5",
        "{97, 10, 0, 0}",
        '"a\\n"',
        "99",
        "0x63",
        "{7, 8, 9}",
    ]


def test_an_overwritten_parameter_comes_from_the_call_site(program, capture):
    frames = probe(program, place("forgetful-call"), "passed", "successor", "--capture", capture)
    assert values(next(frame for frame in frames if frame["frame"] > 0)) == ["17", "18"]


def test_constants_come_from_the_file_but_writable_data_does_not(program, capture):
    assert values(probe(program, "shapes", "text:string", "--capture", capture)[0]) == ['"constant"']
    result = unwindiff("probe", program, "leaf", "counter", "copy", "--capture", capture, status=1)
    assert "counter is not sampled: the sample does not hold" in result.stdout
    assert "record --all-stacks" in result.stdout


def test_the_text_names_sample_frame_line_and_address(program, capture):
    output = unwindiff("probe", program, place("scaled-call"), "product", "--capture", capture).stdout
    assert re.match(r"sample \d+\n  #0 0x\w+ scaled:5 \(inlined\)\n      product = 70  at 0x\w+\n", output)


def test_no_frame_no_sample_and_another_build_are_told_apart(tmp_path, program, capture):
    def complaint(elf, sample, status):
        return unwindiff(
            "probe", elf, "walk", "p", "--capture", capture, "--sample", sample, status=status
        ).stderr

    assert "walk is not active in sample 0" in complaint(program, 0, 1)
    assert "99999" in complaint(program, 99999, 2)
    assert "is it the build" in complaint(build(X86_64, "gcc", tmp_path / "app", "-O0"), 50, 2)
