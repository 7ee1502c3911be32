"""The true stacks are those that the programs' sources say, wherever control goes."""

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import check
from record.recordings import FOLLOWED, MACHINES, NATIVE, SIGNAL, Machine, Recording, own_names, places

MAIN = ("main", "_start")


@pytest.fixture(scope="module", params=MACHINES + FOLLOWED, ids=str)
def control_flow(request, workshop, tmp_path_factory):
    program = workshop.build(request.param.architecture, "control_flow.c", "-fcf-protection=none")
    return Recording(request.param, tmp_path_factory.mktemp("flow"), "--all-stacks", "--", program)


def coroutine_stop(recording):
    """On s390x it is called by code without a symbol, which might be the middle of a function."""
    return "unknown-caller" if recording.metadata["arch"] == "s390x" else "root"


@pytest.mark.parametrize(
    "stack",
    [
        ("in_tail_call", *MAIN),
        ("in_nested_handler", "on_second", SIGNAL, "on_first", SIGNAL, "send_signals", *MAIN),
        ("in_trap_handler", "on_trap", SIGNAL, "send_signals", *MAIN),
        ("after_signals", "send_signals", *MAIN),
        ("in_null_handler", "on_fault", SIGNAL, "call_null", *MAIN),
        ("after_siglongjmp", "call_null", *MAIN),
        ("after_longjmp", "jump_back", *MAIN),
        ("after_builtin_longjmp", "jump_from_callee", *MAIN),
        ("in_coroutine", "coroutine"),
        ("in_resumed_coroutine", "coroutine"),
        ("between_switches", "switch_contexts", *MAIN),
        ("after_coroutine", "switch_contexts", *MAIN),
        ("after_jump_table", "jump_in_large_frame", *MAIN),
        ("after_children", "make_children", *MAIN),
    ],
    ids=lambda stack: stack[0],
)
def test_landmark_has_its_callers(control_flow, stack):
    assert control_flow.stacks_in(stack[0]) == {stack}
    stop = coroutine_stop(control_flow) if stack[-1] == "coroutine" else "root"
    assert {sample["stop"] for sample in control_flow.inside(stack[0])} == {stop}


def test_program_computes_what_it_would_alone(control_flow):
    assert (control_flow.metadata["returned"], control_flow.metadata["exit_status"]) == (True, 0)


def test_only_context_switches_are_unknown(control_flow):
    """There are three longjmps and four switches, each of a few dozen instructions at most."""
    truth = control_flow.truth
    if control_flow.metadata["arch"] == "aarch64":
        # In a newer glibc, setcontext makes a call in mid-switch, of which only that one frame is known.
        truth = [sample for sample in truth if sample["stop"] != "unknown-caller" or own_names(sample)]
    before = [now for now, then in zip(truth, truth[1:]) if then["stop"] == "unknown" != now["stop"]]
    switchers = [(own_names(sample) or ("end of coroutine",))[0] for sample in before]
    # It is unknown from its first instruction on some architectures.
    switchers = ["jump_to_caller" if name == "jump_from_callee" else name for name in switchers]
    # So is the code that a coroutine returns to on s390x.
    if control_flow.metadata["arch"] == "s390x" and switchers[-1] == "coroutine":
        switchers[-1] = "end of coroutine"
    assert switchers == [
        *("on_fault", "descend", "jump_to_caller"),
        *("switch_contexts", "coroutine", "switch_contexts", "end of coroutine"),
    ]
    assert {sample["stop"] for sample in truth} == {"root", "unknown", coroutine_stop(control_flow)}
    assert sum(sample["stop"] == "unknown" for sample in truth) < 7 * 50


def is_from_plugin(recording):
    """The plugin takes no sample at the place where a signal interrupts a thread."""
    return recording.metadata["engine"] == "plugin"


def test_handler_is_sampled_from_its_first_instruction(control_flow):
    index = control_flow.inside("on_first")[0]["sample"]
    interrupted, entered = control_flow.truth[index - 1], control_flow.truth[index]
    assert [frame["kind"] for frame in entered["frames"][:3]] == ["interrupted", "trampoline", "interrupted"]
    assert not entered["frames"][1].get("registers")
    if is_from_plugin(control_flow):
        assert places(entered)[3:] == places(interrupted)[1:]
    else:
        assert places(entered)[2:] == places(interrupted)
        assert entered["frames"][2]["registers"] == interrupted["frames"][0]["registers"]


def test_call_through_null_is_sampled_at_zero(control_flow):
    at_zero = [each for each in control_flow.truth if each["frames"] and each["frames"][0]["pc"] == "0x0"]
    assert [own_names(sample) for sample in at_zero] == [("call_null", *MAIN)] * (
        not is_from_plugin(control_flow)
    )


def test_anonymous_code_has_a_mapping(control_flow):
    callers = {
        sample["frames"][1]["symbol"]
        for sample in control_flow.truth
        if sample["frames"] and "anon" in (sample["frames"][0]["module"] or "")
    }
    assert callers == {"run_anonymous_code"}


def test_all_stacks_lets_an_unwinder_leave_the_alternate_stack(control_flow):
    truth = control_flow.inside("in_nested_handler")[0]
    answer = control_flow.answers("builtin")[truth["sample"]]
    if places(answer) != places(truth):
        # QEMU 10's i386 vDSO misleads every unwinder.
        findings = check("-u", "builtin", control_flow.folder)["builtin"]["findings"]
        assert ("[vdso]", "bad-cfi") in {(each["module"], each["cause"]) for each in findings}


@pytest.mark.parametrize("machine", MACHINES + FOLLOWED, ids=str)
def test_ordinary_calls_agree_with_gdb_in_every_register(machine, workshop, capture):
    program = workshop.build(machine.architecture, "scenes.c", "-fno-pie", "-no-pie")
    recording = Recording(machine, capture, "--gdb", "all", "--from", "middle", "--", program)
    assert recording.stacks_in("leaf") == {("leaf", "middle", *MAIN)}
    for truth, gdb in zip(recording.truth, recording.answers("gdb"), strict=True):
        assert places(truth) == places(gdb)
        for ours, theirs in zip(truth["frames"][1:3], gdb["frames"][1:3]):
            # GDB is not asked for the floating-point registers of s390x.
            unasked = {f"f{number}" for number in range(16)} if truth["arch"] == "s390x" else set()
            asked = {name: value for name, value in ours["registers"].items() if name not in unasked}
            assert asked and asked.items() <= theirs["registers"].items()


@pytest.mark.parametrize("machine", [*NATIVE[1:], Machine(ARCHITECTURES["aarch64"])], ids=str)
def test_exception_lands_in_each_handler(machine, workshop, capture):
    program = workshop.build(
        machine.architecture,
        "throw.cc",
        "-fno-reorder-blocks-and-partition",
        "-static-libstdc++",
        "-static-libgcc",
    )
    recording = Recording(machine, capture, "--from", "with_cleanup", "--stack-size", 8, "--", program)
    assert {stack[:3] for stack in recording.stacks_in("in_destructor")} == {
        ("in_destructor", "with_cleanup", "main")
    }
    assert not recording.inside("in_catch"), "the call ends when the exception leaves it"
    assert recording.metadata["returned"]


def test_exclusive_loop_ends_and_is_sampled(workshop, capture):
    machine = Machine(ARCHITECTURES["aarch64"])
    program = workshop.build(machine.architecture, "control_flow.c", "-mno-outline-atomics")
    recording = Recording(machine, capture, "--timeout", 20, "--max-samples", 20000, "--", program)
    assert recording.metadata["exit_status"] == 0


@pytest.fixture(
    scope="module", params=[each for each in MACHINES + FOLLOWED if each.architecture.name == "i386"], ids=str
)
def hand_written(request, workshop, tmp_path_factory):
    program = workshop.build(request.param.architecture, "hand_written_i386.S", "-nostdlib", "-static")
    return Recording(request.param, tmp_path_factory.mktemp("assembly"), "--", program)


@pytest.mark.parametrize(
    "stack",
    [
        ("after_reading_pc", "reads_pc", "_start"),
        ("in_other_stack", "on_other_stack", "_start"),
        ("on_other_stack", "_start"),
        ("before_neighbour", "_start"),
        ("neighbour", "before_neighbour", "_start"),
    ],
    ids=lambda stack: stack[0],
)
def test_hand_written_code_has_its_callers(hand_written, stack):
    assert hand_written.stacks_in(stack[0]) == {stack}


def test_program_without_main_is_sampled_from_entry_to_exit(hand_written):
    assert own_names(hand_written.truth[0]) == ("_start",)
    assert {sample["stop"] for sample in hand_written.truth} == {"root"}
    assert len(hand_written.inside("neighbour")) == 3


def test_register_that_comes_back_changed_is_unknown_for_the_whole_call(hand_written):
    for sample in hand_written.inside("changes_ebx"):
        assert "ebx" not in sample["frames"][1]["registers"]
        assert sample["frames"][1]["registers"]["esi"] == "0x22"
    assert hand_written.inside("reads_pc")[0]["frames"][1]["registers"]["ebx"] == "0x11"
