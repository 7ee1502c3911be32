"""What is sampled, and what a capture then holds."""

import shutil
import subprocess

import pytest

from record.recordings import (
    BOTH_ENGINES,
    EMULATED,
    EVERY_ENGINE,
    FASTEST,
    FOLLOWED,
    HOST,
    MACHINES,
    SIGNAL,
    Recording,
    own_names,
    places,
)

MAIN = ("main", "_start")


@pytest.fixture(scope="module")
def whole(scenes, tmp_path_factory):
    return Recording(FASTEST, tmp_path_factory.mktemp("whole"), "--", scenes)


def test_main_is_sampled_until_it_returns(whole):
    assert own_names(whole.truth[0]) == own_names(whole.truth[-1]) == MAIN
    assert whole.metadata["from"] == "main"


def test_every_and_max_samples_choose_from_the_same_instructions(whole, scenes, capture):
    recording = Recording(FASTEST, capture, "--every", 3, "--max-samples", 5, "--", scenes)
    assert list(map(places, recording.truth)) == list(map(places, whole.truth[:15:3]))


def test_from_takes_one_call_and_every_call_takes_all(whole, scenes, tmp_path):
    expected = [places(sample) for sample in whole.truth if "middle" in own_names(sample)]
    first = Recording(FASTEST, tmp_path / "first", "--from", "middle", "--", scenes)
    every = Recording(FASTEST, tmp_path / "every", "--from", "middle", "--every-call", "--", scenes)
    assert list(map(places, every.truth)) == expected
    assert list(map(places, first.truth)) == expected[: len(expected) // 3]
    assert every.metadata["calls"] == 3


def test_from_takes_a_module_and_an_offset(whole, scenes, capture):
    second = whole.inside("middle")[1]
    recording = Recording(FASTEST, capture, "--from", f"scenes+{second['frames'][0]['offset']}", "--", scenes)
    assert places(recording.truth[0]) == places(second)
    assert own_names(recording.truth[-1])[0] == "middle"


def test_gdb_is_asked_at_first_visits(scenes, capture):
    recording = Recording(FASTEST, capture, "--gdb", "first", "--", scenes)
    pcs = [sample["frames"][0]["pc"] for sample in recording.truth]
    asked = [sample["stop"] != "unasked" for sample in recording.answers("gdb")]
    assert asked == [pc not in pcs[:index] for index, pc in enumerate(pcs)]
    assert not all(asked)


@pytest.mark.parametrize("machine", BOTH_ENGINES, ids=str)
def test_distant_start_takes_outer_frames_from_gdb_and_knows_earlier_handlers(machine, scenes, capture):
    recording = Recording(machine, capture, "--from", "signal_self", "--", scenes, "distant")
    assert recording.metadata["outer_frames"] == "gdb"
    assert recording.stacks_in("in_handler") == {("in_handler", "on_signal", SIGNAL, "signal_self", *MAIN)}


@pytest.mark.parametrize("machine", MACHINES + FOLLOWED, ids=str)
def test_thread_is_followed_from_its_first_instruction(machine, workshop, capture):
    program = workshop.build(machine.architecture, "scenes.c")
    recording = Recording(machine, capture, "--from", "worker", "--", program, "threads")
    assert recording.stacks_in("leaf") == {("leaf", "middle", "worker")}
    assert {sample["stop"] for sample in recording.truth} == {"root"}
    assert (recording.metadata["outer_frames"], recording.metadata["exit_status"]) == ("execution", 0)


@pytest.mark.parametrize("machine", BOTH_ENGINES, ids=str)
def test_thread_that_waits_first_is_found_by_running(machine, scenes, capture):
    recording = Recording(machine, capture, "--from", "middle", "--", scenes, "sleeping")
    assert recording.stacks_in("leaf") == {("leaf", "middle", "worker")}
    assert (recording.metadata["outer_frames"], recording.metadata["exit_status"]) == ("gdb", 0)


@pytest.mark.parametrize("machine", EVERY_ENGINE, ids=str)
def test_main_thread_is_sampled_while_others_run(machine, scenes, capture):
    recording = Recording(machine, capture, "--every", 10, "--", scenes, "threads")
    assert {own_names(sample)[-2:] for sample in recording.truth} == {MAIN}
    assert recording.metadata["exit_status"] == 0


@pytest.mark.parametrize("machine", EVERY_ENGINE, ids=str)
def test_signal_interrupts_a_blocked_system_call(machine, scenes, capture):
    recording = Recording(machine, capture, "--", scenes, "alarm")
    assert recording.stacks_in("in_handler") == {("in_handler", "on_signal", SIGNAL, "wait_for_alarm", *MAIN)}


@pytest.mark.parametrize("machine", EVERY_ENGINE, ids=str)
def test_libraries_that_share_an_address_are_told_apart(machine, workshop, scenes, tmp_path, capture):
    built = workshop.build(HOST, "library.c", "-shared", "-fPIC")
    libraries = [str(shutil.copy(built, tmp_path / name)) for name in ("first.so", "second.so")]
    recording = Recording(
        machine, capture, "--from", "in_library", "--every-call", "--", scenes, "l", *libraries
    )
    callers = [sample["frames"][1] for sample in recording.inside("leaf")]
    assert recording.stacks_in("leaf") == {("leaf", "in_library", "load", *MAIN)}
    assert list(dict.fromkeys(frame["module"] for frame in callers)) == libraries
    assert all((capture / "root" / library[1:]).is_file() for library in libraries)


def test_stack_past_the_frame_limit_says_so(scenes, capture):
    recording = Recording(FASTEST, capture, "--every", 2000, "--", scenes, "recurse")
    assert {(len(sample["frames"]) == 4096, sample["stop"]) for sample in recording.truth} == {
        (False, "root"),
        (True, "frame-limit"),
    }


def test_stripped_program_is_sampled_from_its_entry_point(capture):
    recording = Recording(FASTEST, capture, "--max-samples", 2000, "--", "ls", "/")
    assert len(recording.truth) == 2000
    assert len(recording.truth[0]["frames"]) == 1
    assert {sample["stop"] for sample in recording.truth} == {"root"}


@pytest.mark.parametrize("machine", EMULATED + FOLLOWED, ids=str)
def test_recordings_repeat(machine, workshop, tmp_path):
    # On these two, a newer dynamic linker leaves its readings of the clock on the stack.
    linkage = ["-static"] if machine.architecture.name in ("ppc64le", "s390x") else []
    program = workshop.build(machine.architecture, "scenes.c", "-fstack-protector-all", *linkage)
    folders = [Recording(machine, tmp_path / name, "--", program).folder for name in "ab"]
    assert len({(folder / "perf.data").read_bytes() for folder in folders}) == 1


def test_output_goes_to_stderr_and_arguments_arrive_whole(scenes, capture):
    text = "-o 'two words', é"
    recording = Recording(BOTH_ENGINES[0], capture, "--label", "kind=a=b", "--", scenes, "print", text)
    assert recording.messages == text + "\n"
    assert recording.metadata["command"] == [str(scenes), "print", text]
    assert recording.metadata["labels"] == {"kind": "a=b"}
    assert "GCC" in recording.metadata["toolchain"]


def test_debug_file_names_main_and_travels_with_the_capture(scenes, tmp_path, capture):
    program, debug = tmp_path / "stripped", tmp_path / "stripped.debug"
    subprocess.run(["objcopy", "--only-keep-debug", scenes, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", scenes, program], check=True)
    recording = Recording(FASTEST, capture, "--", program)
    debug.unlink()
    assert own_names(recording.answers("execution")[0]) == MAIN
