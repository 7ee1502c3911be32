"""The plugin follows whole programs: every thread and child, and a start at any distance."""

import json
import resource
import subprocess
from collections import Counter

import pytest

from driver.command import FETCHED_QEMU, UNWINDIFF, check, unwindiff
from record.recordings import (
    BOTH_ENGINES,
    EVERY_ENGINE,
    FASTEST,
    FOLLOWED,
    HOST,
    SIGNAL,
    Machine,
    Recording,
    own_names,
)

MAIN = ("main", "_start")
PLUGIN = Machine(HOST, "plugin")


@pytest.fixture(params=FOLLOWED, ids=str)
def machine(request):
    return request.param


@pytest.fixture
def record(machine, workshop, capture):
    program = workshop.build(machine.architecture, "crowd.c", "-static", "-pthread")
    return lambda options, *arguments: Recording(
        machine, capture, *options.split(), "--", program, *arguments
    )


@pytest.fixture
def crowd(workshop):
    return workshop.build(HOST, "crowd.c", "-static", "-pthread")


def callers(recording, function):
    """Of the program's own functions, which a static C library would otherwise be among."""
    own = {
        function,
        "worker",
        "split",
        "fork_children",
        "go_far",
        "spin_under_timer",
        "on_tick",
        SIGNAL,
        *MAIN,
    }
    return {tuple(name for name in stack if name in own) for stack in recording.stacks_in(function)}


def metadata_of(capture, *arguments, **settings):
    messages = unwindiff("record", "-o", capture, *arguments, **settings).stderr
    return json.loads((capture / "capture.json").read_text()), messages


def test_whole_run_starts_in_the_dynamic_linker_and_ends_at_the_exit(machine, workshop, capture):
    program = workshop.build(machine.architecture, "scenes.c")
    recording = Recording(machine, capture, "--whole", "--visits", 1, "--", program)
    first, last = recording.truth[0], recording.truth[-1]
    linker = "/ld64.so" if str(machine.architecture) in ("ppc64le", "s390x") else "/ld-"
    assert linker in first["frames"][0]["module"] and len(first["frames"]) == 1
    assert last["frames"][0]["symbol"] == "_exit" and own_names(last) == ("_start",)
    assert recording.stacks_in("leaf") == {("leaf", "middle", *MAIN)}
    # On i386 the dynamic linker loads SP before it jumps to the program, which looks like a context switch.
    assert sum(sample["stop"] != "root" for sample in recording.truth) < 20


@pytest.mark.parametrize("engine", EVERY_ENGINE, ids=str)
def test_visits_keeps_the_first_samples_of_each_instruction(engine, scenes, tmp_path):
    every = Recording(engine, tmp_path / "every", "--", scenes).truth
    visits, expected = Counter(), []
    for sample in every:
        visits[sample["frames"][0]["pc"]] += 1
        expected += [sample["frames"]] if visits[sample["frames"][0]["pc"]] <= 2 else []
    chosen = Recording(engine, tmp_path / "chosen", "--visits", 2, "--", scenes).truth
    assert [sample["frames"] for sample in chosen] == expected and len(chosen) < len(every)


def test_every_counts_as_with_the_stub(scenes, tmp_path, monkeypatch):
    if FETCHED_QEMU.exists():
        monkeypatch.setenv("UNWINDIFF_QEMU", str(FETCHED_QEMU))
    stub, plugin = (
        [
            sample["frames"]
            for sample in Recording(each, tmp_path / "capture", "--every", 4, "--", scenes).truth
        ]
        for each in (BOTH_ENGINES[0], PLUGIN)
    )
    assert stub == plugin and len(stub) > 3


@pytest.mark.parametrize(
    "options", ["--from go_far", "--from descend --every-call --visits 40", "--whole --max-samples 2500"]
)
def test_samples_are_the_same_whether_or_not_the_thread_waits_for_them(record, capture, options):
    """--all-stacks makes it wait, and adds nothing to perf.data."""
    ahead = record(options, "distant", 30).truth, (capture / "perf.data").read_bytes()
    waiting = record(f"{options} --all-stacks", "distant", 30).truth, (capture / "perf.data").read_bytes()
    assert ahead == waiting and len(ahead[0]) > 200


def test_samples_are_kept_when_there_is_no_room_for_more(crowd, capture):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    # The smallest that lets the recorder start. The memory that it shares with the plugin would not fit.
    limit = 2 << 20
    command = [UNWINDIFF, "record", "-o", capture, "--engine", FASTEST.engine, "--gdb", "off", crowd, "loop"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_file_size)
    assert result.returncode == 0 and "no room for more samples: File too large" in result.stderr
    judged = check("-u", "builtin", capture)["builtin"]
    assert judged["outcomes"] == {"correct": judged["samples"]} and judged["samples"] > 1000


def test_each_thread_has_its_own_stack_and_number(record):
    recording = record("--whole --visits 3", "threads")
    assert callers(recording, "in_thread") == {("in_thread", "worker")}
    assert {(each["pid"], each["tid"]) for each in recording.inside("in_thread")} == {
        (1000, tid) for tid in (1001, 1002, 1003)
    }
    assert {sample["stop"] for sample in recording.truth} == {"root"}


def test_every_call_is_sampled_in_whichever_thread_makes_it(record):
    recording = record("--from in_thread --every-call", "threads")
    assert len({sample["tid"] for sample in recording.truth}) == recording.metadata["calls"] == 3
    assert recording.truth == recording.inside("in_thread")


def test_forked_child_has_its_parents_frames_and_can_jump_back_into_them(record, capture):
    recording = record("--whole --visits 2", "fork", 2)
    assert callers(recording, "in_child") == {("in_child", "split", "fork_children", *MAIN)}
    assert callers(recording, "after_jump") == {("after_jump", "fork_children", *MAIN)}
    assert callers(recording, "in_parent") == {("in_parent", "split", "fork_children", *MAIN)}
    assert {(each["pid"], each["tid"]) for each in recording.inside("in_child")} == {
        (1001, 1001),
        (1002, 1002),
    }
    assert {each["pid"] for each in recording.inside("in_parent")} == {1000}
    assert "unwinder" not in check("-u", "builtin", capture)["builtin"]["causes"]


def test_perf_finds_the_symbols_of_a_forked_child(crowd, capture):
    Recording(PLUGIN, capture, "--from", "in_child", "--", crowd, "fork")
    command = [
        "perf",
        "script",
        "-i",
        capture / "perf.data",
        "--symfs",
        capture / "root",
        "-F",
        "comm,pid,ip,sym",
    ]
    words = subprocess.check_output([*command, "--no-inline"], text=True).split()
    assert words[:2] == ["crowd", "1001"] and words[3] == "in_child"


def test_many_children_are_all_followed(crowd, capture):
    metadata, messages = metadata_of(
        capture, "--from", "in_child", "--every-call", "--gdb", "off", crowd, "fork", 200
    )
    assert (metadata["calls"], metadata["exit_status"], messages) == (200, 0, "")


def test_exec_ends_the_samples_of_that_child_alone(record):
    recording = record("--whole --visits 1", "spawn")
    assert "1 forked child called exec" in recording.messages
    assert {sample["pid"] for sample in recording.truth} == {1000, 1001}
    assert (
        callers(recording, "in_parent") == {("in_parent", *MAIN)} and recording.metadata["exit_status"] == 0
    )


def test_timer_signals_at_any_instruction_keep_the_stack(record, capture):
    recording = record("--from in_handler --every-call --stack-size 16384", "alarms")
    assert recording.metadata["calls"] >= 200
    assert callers(recording, "in_handler") == {("in_handler", "on_tick", SIGNAL, "spin_under_timer", *MAIN)}
    assert set(check("-u", "builtin", capture)["builtin"]["outcomes"]) == {"correct"}


def test_distant_start_has_true_callers(record):
    recording = record("--from far_away", "distant", 100_000)
    assert callers(recording, "far_away") == {("far_away", "go_far", *MAIN)}
    assert {frame["method"] for sample in recording.truth for frame in sample["frames"]} == {"execution"}
    assert recording.metadata["instructions"] > 3_000_000


def test_program_sees_no_descriptor_of_the_plugin_and_may_close_them_all(crowd, capture):
    assert (
        "descriptor 3\n" in Recording(PLUGIN, capture, "--whole", "--visits", 1, "--", crowd, "next").messages
    )
    recording = Recording(PLUGIN, capture, "--whole", "--visits", 1, "--", crowd, "close")
    assert recording.inside("in_child") and recording.inside("in_parent") and recording.messages == ""


def test_endless_loop_is_ended_once_nothing_new_is_sampled(crowd, capture):
    recording = Recording(PLUGIN, capture, "--whole", "--visits", 1, "--timeout", 1, "--", crowd, "loop")
    assert "--timeout" in recording.messages and recording.inside("descend")


def test_gdb_is_asked_at_one_first_visit_in_a_hundred(crowd, capture):
    recording = Recording(PLUGIN, capture, "--whole", "--visits", 1, "--gdb", "some", "--", crowd, "distant")
    asked = [each["sample"] for each in recording.answers("gdb") if each["stop"] != "unasked"]
    assert asked == list(range(0, len(recording.truth), 100))


@pytest.mark.parametrize(
    "options, engine",
    [("", "qemu"), ("--from main", "qemu"), ("--from go_far", "plugin"), ("--whole --visits 1", "plugin")],
)
def test_engine_is_chosen_by_the_start(crowd, capture, options, engine):
    assert metadata_of(capture, "--gdb", "off", *options.split(), crowd, "distant")[0]["engine"] == engine


def test_stub_serves_where_qemu_loads_no_plugins(crowd, capture, tmp_path):
    qemu = tmp_path / "qemu"
    qemu.write_text(f'#!/bin/sh\n[ "$1" = -help ] && exec echo usage\nexec {HOST.qemu} "$@"\n')
    qemu.chmod(0o755)
    setting = {"UNWINDIFF_QEMU": str(qemu)}
    options = ["--whole", "--max-samples", 50, "--gdb", "off", crowd, "distant"]
    metadata, messages = metadata_of(capture, *options, env=setting)
    assert (metadata["engine"], metadata["samples"]) == ("qemu", 50) and "loads no plugins" in messages
    refusal = unwindiff("record", "-o", capture, "--engine", "plugin", *options, env=setting, status=2)
    assert "loads no plugins" in refusal.stderr
    assert "loads no plugins" in unwindiff("doctor", env=setting).stdout


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--whole --from main", "cannot go with --from"),
        ("--whole --every-call", "cannot go with --every-call"),
        ("--engine plugin --in-process libgcc", "--in-process cannot go with --engine plugin"),
        ("--visits 0", "--visits"),
        ("--engine plugin --cpu none", "does it know that --cpu?"),
    ],
)
def test_bad_option(crowd, capture, options, cause):
    assert cause in unwindiff("record", "-o", capture, *options.split(), crowd, "distant", status=2).stderr
    assert not capture.exists()
