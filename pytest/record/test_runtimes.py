"""The true stacks of runtimes that move stacks, switch them and raise exceptions in their own ways."""

import os
import re
import subprocess

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import BUILD, check
from record.recordings import PROGRAMS, Machine, Recording

X86_64 = ARCHITECTURES["x86_64"]
PLUGIN = Machine(X86_64, "plugin")


@pytest.fixture(scope="module")
def goroutines(tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "goroutines"
    env = {**os.environ, "GOARCH": "amd64", "GOCACHE": str(BUILD.resolve() / "go-cache"), "CGO_ENABLED": "0"}
    subprocess.run(["go", "build", "-o", program, PROGRAMS / "goroutines.go"], env=env, check=True)
    return program


def go_stacks(recording, function):
    """Without the wrapper that the compiler makes for a go statement."""
    return {
        tuple(name.removesuffix(".abi0") for name in stack if not re.search(r"\.(func|gowrap)", name))
        for stack in recording.stacks_in(function)
    }


def test_goroutine_keeps_its_callers_through_stack_growth_and_switches(goroutines, capture):
    recording = Recording(PLUGIN, capture, "--whole", "--visits", 3, "--stack-size", 16384, "--", goroutines)
    outer = ("main.work", "main.report", "runtime.goexit")
    assert go_stacks(recording, "main.bottom") == {("main.bottom", *["main.descend"] * 13, *outer)}
    assert go_stacks(recording, "main.afterwards") == {("main.afterwards", *outer)}
    assert {sample["stop"] for sample in recording.inside("main.bottom")} == {"root"}
    findings = check("-u", "builtin", capture)["builtin"]["findings"]
    assert not [each for each in findings if each["cause"] == "unwinder"]
    assert not [
        each for each in findings if each["cause"] == "bad-cfi" and each["symbol"].startswith("main.")
    ]


def test_sampled_call_is_followed_to_its_end_in_whichever_thread_resumes_it(goroutines, capture):
    recording = Recording(PLUGIN, capture, "--from", "main.work", "--visits", 2, "--", goroutines)
    assert recording.metadata["returned"] and recording.inside("main.afterwards")


def test_later_runs_of_a_timers_handler_get_no_second_sample(workshop, capture):
    program = workshop.build(X86_64, "crowd.c", "-static", "-pthread")
    recording = Recording(
        PLUGIN, capture, "--from", "spin_under_timer", "--visits", 50, "--", program, "alarms"
    )
    pcs = [sample["frames"][0]["pc"] for sample in recording.inside("on_tick")]
    assert pcs and len(pcs) == len(set(pcs))


@pytest.mark.parametrize("machine", [Machine(X86_64), PLUGIN], ids=str)
def test_exception_lands_in_its_handlers_frame_whatever_the_frame_pointer_holds(machine, workshop, capture):
    program = workshop.build(X86_64, "raise_x86_64.S", "-nostdlib", "-static")
    recording = Recording(machine, capture, "--", program)
    assert recording.stacks_in("in_handler") == {("in_handler", "catches", "_start")}
