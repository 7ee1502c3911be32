"""A real perf recording of Go with cgo. What calls what is known from the program and from Go's runtime."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from conformance.evidence import Json
from driver.command import BUILD, unwind, unwindiff
from perf.real import DWARF, record, why_recording_is_forbidden

SWITCHES = {"runtime.morestack", "runtime.mcall", "runtime.systemstack", "runtime.asmcgocall"}


@pytest.fixture(scope="module")
def recording(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("go")
    if reason := why_recording_is_forbidden(folder):
        pytest.skip(reason)
    source = Path(__file__).parent / "programs" / "switches.go"
    env = {**os.environ, "CGO_ENABLED": "1", "GOCACHE": str(BUILD.resolve() / "go-cache")}
    subprocess.run(["go", "build", "-o", folder / "switches", source], env=env, check=True)
    return record(folder, ("-e", "cpu-clock:u", "-F", 1000, *DWARF), folder / "switches")


def names(stack: Json) -> list[str]:
    return [(frame["symbol"] or "?").removesuffix(".abi0") for frame in stack["frames"]]


@pytest.fixture(scope="module")
def results(recording: Path) -> Json:
    return dict(
        json.loads(unwindiff("check", "--json", "-", "-u", "builtin", "-u", "libdw", recording).stdout)
    )


def test_a_callback_from_c_leads_to_the_root_of_its_goroutine(recording: Path) -> None:
    stacks = [stack for stack in unwind(recording) if names(stack)[0] == "main.spin"]
    endings = {(*names(stack)[-3:], stack["stop"]) for stack in stacks}
    assert endings == {("main.main", "runtime.main", "runtime.goexit", "root")}


def test_no_caller_is_made_up_past_a_switch_of_stacks(recording: Path) -> None:
    unsignalled = [
        stack for stack in unwind(recording) if all(each["kind"] == "return" for each in stack["frames"][1:])
    ]
    switched = [names(stack) for stack in unsignalled if SWITCHES & set(names(stack)[1:])]
    assert {"runtime.morestack", "runtime.asmcgocall"} <= {stack[-1] for stack in switched}
    # Until they switch, these call only a helper that saves the goroutine's state.
    assert not [stack for stack in switched if stack[-1] not in SWITCHES and "gosave" not in stack[0]]


def test_a_stack_that_ends_at_goexit_is_complete(recording: Path, results: Json) -> None:
    stacks = unwind(recording)
    share = 100 * sum(names(stack)[-1] == "runtime.goexit" for stack in stacks) / len(stacks)
    assert results["completeness"][0]["complete"] >= share - 0.1 > 0


def test_no_unwinder_is_blamed_for_what_gdb_finds_past_a_root_or_a_switch(results: Json) -> None:
    assert all(run["outcomes"].get("correct") for run in results["runs"])
    assert "unwinder" not in [cause for run in results["runs"] for cause in run["causes"]]
    assert "unwinder" not in [share["cause"] for share in results["completeness"][0]["causes"]]
