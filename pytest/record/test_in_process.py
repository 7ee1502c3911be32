"""Unwinders inside the program are asked at the sampled instruction, and the program never notices."""

import platform
import re

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import BUILD, check, unwind, unwindiff
from record.recordings import BOTH_ENGINES, EMULATED, FASTEST, HOST, MACHINES, NATIVE, Recording, places

SUPPLIED = {
    "libgcc": "_Unwind_Backtrace",
    "glibc": "backtrace",
    "libunwind-local": "unw_step (local)",
    "libunwind-fast": "unw_backtrace",
    "llvm-libunwind": "unw_step (LLVM)",
}


def with_agent(machines):
    return [machine for machine in machines if machine.architecture.has_in_process]


def faulty(workshop, architecture, fault):
    return workshop.build(architecture, "unwinder.c", "-shared", "-fPIC", f"-DFAULT={fault}")


def asking(*specs):
    return [word for spec in specs for word in ("--in-process", spec)]


def outcomes(run):
    return {outcome: count for outcome, count in run["outcomes"].items() if count}


@pytest.mark.parametrize("machine", with_agent(EMULATED), ids=str)
def test_supplied_unwinders_answer_or_are_unsupported(machine, workshop, capture):
    program = workshop.build(machine.architecture, "scenes.c", "-fno-pie", "-no-pie")
    recording = Recording(machine, capture, *asking(*SUPPLIED), "--from", "middle", "--", program)
    runs = check(capture, *(word for name in SUPPLIED for word in ("-u", name)))
    for name, api in SUPPLIED.items():
        if (BUILD / "libexec/unwindiff/in-process" / machine.architecture.name / f"{name}.so").exists():
            assert runs[name]["api"] == api
            assert not {"unasked", "unsupported"} & set(outcomes(runs[name]))
        else:
            assert machine.architecture.name not in ("i386", "x86_64", "aarch64")
            assert set(outcomes(runs[name])) == {"unsupported"}
    for name in ("libgcc", "glibc"):
        assert outcomes(runs[name]) == {"correct": len(recording.truth)}


@pytest.mark.parametrize("machine", with_agent(MACHINES), ids=str)
def test_output_and_true_stacks_are_the_same_with_interruptions(machine, workshop, tmp_path):
    """The program uses the signals that we use, and has them blocked."""
    program = workshop.build(machine.architecture, "sensitive.c")
    scribbler = faulty(workshop, machine.architecture, "SCRIBBLES")
    command = ["--from", "observed", "--", program]
    alone = Recording(machine, tmp_path / "alone", *command)
    asked = Recording(machine, tmp_path / "asked", *asking("libgcc", scribbler), *command)
    assert re.fullmatch(r"[\d.]+ errno 33, signals 1 and 0, child -1, descriptor \d\n", alone.messages)
    assert asked.messages == alone.messages
    assert list(map(places, asked.truth)) == list(map(places, alone.truth))
    in_work = asked.inside("work")[0]
    answer = asked.answers("libgcc")[in_work["sample"]]
    assert [frame["pc"] for frame in answer["frames"]] == [frame["pc"] for frame in in_work["frames"]]
    assert asked.answers("libgcc")[asked.inside("count")[0]["sample"]]["stop"] != "unasked"


@pytest.mark.parametrize("machine", BOTH_ENGINES, ids=str)
def test_each_fault_gets_its_outcome_and_costs_only_its_sample(machine, workshop, scenes, capture):
    expected = {
        "NONE": "correct",
        "DROPS_FRAME": "wrong-frame",
        "STOPS_AT_SIGNAL": "short",
        "CRASHES": "crash",
        "DEADLOCKS": "timeout",
        **({"LOOPS": "timeout"} if machine == FASTEST else {}),
    }
    specs = [f"{fault}={faulty(workshop, HOST, fault)}" for fault in expected]
    recording = Recording(machine, capture, *asking(*specs), "--from", "leaf", "--", scenes)
    runs = check(capture, status=1)
    for fault, outcome in expected.items():
        assert outcomes(runs[fault]) == {outcome: len(recording.truth)}
        assert {finding["cause"] for finding in runs[fault]["findings"]} <= {"unwinder"}
    assert recording.metadata["exit_status"] == 0


def test_first_visits_are_asked_or_else_all(scenes, tmp_path):
    first = Recording(FASTEST, tmp_path / "first", *asking("glibc"), "--", scenes)
    every = Recording(FASTEST, tmp_path / "all", *asking("glibc"), "--in-process-at", "all", "--", scenes)
    distinct = len({sample["frames"][0]["pc"] for sample in first.truth})
    assert outcomes(check(first.folder)["glibc"]) == {
        "correct": distinct,
        "unasked": len(first.truth) - distinct,
    }
    assert outcomes(check(every.folder)["glibc"]) == {"correct": len(first.truth)}


def test_thread_is_unwound_while_others_run(scenes, capture):
    recording = Recording(FASTEST, capture, *asking("libgcc"), "--from", "middle", "--", scenes, "threads")
    assert outcomes(check(capture)["libgcc"]) == {"correct": len(recording.truth)}


@pytest.mark.parametrize("machine", NATIVE[:1], ids=str)
def test_libgcc_crashes_in_glibc_bignum_assembly_whose_cfi_is_wrong(machine, workshop, capture):
    """Another glibc may have the CFI right, and then libgcc must not crash."""
    Recording(machine, capture, *asking("libgcc"), "--", workshop.build(machine.architecture, "bignum.c"))
    crashes = [
        each for each in check("-u", "libgcc", capture)["libgcc"]["findings"] if each["outcome"] == "crash"
    ]
    assert all((each["module"], each["excuses"]) == ("libc.so.6", ["bad-cfi"]) for each in crashes)
    assert crashes or platform.libc_ver()[1] != "2.36"


@pytest.mark.parametrize("machine", NATIVE[:1], ids=str)
def test_being_loaded_late_does_not_make_an_unwinder_call_malloc(machine, workshop, capture):
    """libunwind's thread-local cache would be allocated by the first question, in the middle of malloc."""
    program = workshop.build(machine.architecture, "allocating.c", "-Wl,-z,now")
    recording = Recording(machine, capture, *asking("libunwind-fast"), "--from", "allocate", "--", program)
    assert recording.inside("malloc")
    assert not {"crash", "timeout"} & set(outcomes(check("-u", "libunwind-fast", capture)["libunwind-fast"]))


@pytest.mark.parametrize("machine", with_agent(EMULATED), ids=str)
def test_loading_them_all_harms_neither_libgcc_nor_exceptions(machine, workshop, capture):
    program = workshop.build(machine.architecture, "throw.cc")
    recording = Recording(machine, capture, *asking(*SUPPLIED), "--from", "in_destructor", "--", program)
    # The start is distant, so only GDB knows the outer frames.
    answers = [[frame["pc"] for frame in line["frames"]] for line in unwind(capture, "libgcc")]
    assert answers == [[frame["pc"] for frame in line["frames"]] for line in unwind(capture, "execution")]
    assert len(answers[0]) > 3 and recording.metadata["exit_status"] == 0


def test_bad_input_names_its_cause(workshop, scenes, tmp_path, capture):
    foreign = next(each for each in ARCHITECTURES.values() if each != HOST)
    good = faulty(workshop, HOST, "NONE")
    unresolved = workshop.build(HOST, "unwinder.c", "-shared", "-fPIC", "-Dabort=absent_function")
    for specs, program, cause in [
        (["libgcc"], workshop.build(HOST, "workload.c", "-static"), "is static"),
        ([faulty(workshop, foreign, "NONE")], scenes, f"is built for {foreign}"),
        (
            [workshop.build(HOST, "library.c", "-shared", "-fPIC")],
            scenes,
            "does not define unwindiff_backtrace",
        ),
        ([tmp_path / "absent.so"], scenes, "No such file"),
        (["libgc"], scenes, "--in-process takes libgcc, glibc"),
        ([good, good], scenes, "two in-process unwinders"),
        ([f"gdb={good}"], scenes, "a name of its own"),
        ([unresolved], scenes, "undefined symbol: absent_function"),
    ]:
        result = unwindiff("record", "-o", capture, "--gdb", "off", *asking(*specs), "--", program, status=2)
        assert cause in result.stderr
        assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "machine", [each for each in EMULATED if not each.architecture.has_in_process], ids=str
)
def test_an_architecture_without_the_agent_is_refused_by_name(machine, workshop, capture):
    program = workshop.build(machine.architecture, "scenes.c")
    result = unwindiff("record", "-o", capture, "--in-process", "libgcc", "--", program, status=2)
    assert f"--in-process is not supported on {machine.architecture}" in result.stderr
