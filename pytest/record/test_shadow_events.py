"""The shadow stack on scripted events. Each expected stack follows from its script: PC@SP, in hex."""

import subprocess

import pytest

from driver.command import BUILD

FUNCTIONS = "".join(f"function {start} 0x100\n" for start in range(0x1000, 0x7000, 0x1000))
# On x86-64: the root at 0x1000 has called 0x2000, which has called 0x3000.
TWO_CALLS = """
    1 start rip=0x1000 rsp=0x9000
    store 0x8ff8 0x1005
    1 call rip=0x2000 rsp=0x8ff8
    store 0x8ff0 0x2005
    1 call rip=0x3000 rsp=0x8ff0
"""
CALLERS = "2005@8ff8 1005@9000 root"


def stacks(script, *architecture):
    command = [BUILD / "test-programs" / "record" / "shadow_script", *(architecture or ["x86_64"])]
    return subprocess.check_output(command, input=FUNCTIONS + script, text=True).splitlines()


@pytest.mark.parametrize("order", ["little-endian", "big-endian"])
def test_calls_add_frames_and_returns_take_them_away(order):
    script = TWO_CALLS + "1 note\n1 return rip=0x2005 rsp=0x8ff8\n1 note"
    assert stacks(script, "x86_64", order) == [f"3000@8ff0 {CALLERS}", "2005@8ff8 1005@9000 root"]


def test_a_tail_call_keeps_the_first_caller():
    assert stacks(TWO_CALLS + "1 branch rip=0x4000\n1 note") == [f"4000@8ff0 {CALLERS}"]


def test_a_return_address_in_the_link_register_loses_its_mode_bit():
    script = "1 start pc=0x1000 sp=0x9000\n1 call pc=0x2000 x30=0x1005\n1 note\n1 return pc=0x1004\n1 note"
    assert stacks(script, "aarch64", "thumb") == ["2000@9000 1004@9000 root", "1004@9000 root"]


def test_each_thread_has_its_own_stack():
    script = """
        2 start rip=0x5000 rsp=0xb000
        store 0xaff8 0x5005
        2 call rip=0x3000 rsp=0xaff8
        1 note
        1 return rip=0x2005 rsp=0x8ff8
        2 note
    """
    assert stacks(TWO_CALLS + script) == [f"3000@8ff0 {CALLERS}", "3000@aff8 5005@b000 root"]


def test_after_a_gap_only_new_calls_are_known():
    script = "1 gap rip=0x4010 rsp=0x8000\n1 note\nstore 0x7ff8 0x4015\n1 call rip=0x5000 rsp=0x7ff8\n1 note"
    assert stacks(TWO_CALLS + script) == ["unknown", "5000@7ff8 4015@8000 unknown-caller"]


def test_a_longjmp_is_unknown_from_its_first_load_to_its_jump_and_only_in_its_own_thread():
    script = """
        2 start rip=0x5000 rsp=0xb000
        1 note
        1 step rip=0x3004
        1 note
        1 step rip=0x3008 rbx=7
        2 note
        2 note
        1 load-sp rip=0x300c rsp=0x9000
        1 note
        1 jump rip=0x1005
        1 note
    """
    other = ["5000@b000 root"] * 2
    assert stacks(TWO_CALLS + script) == [
        f"3000@8ff0 {CALLERS}",
        "unknown",
        *other,
        "unknown",
        "1005@9000 root",
    ]


def test_a_root_that_resumes_a_context_is_not_taken_for_alloca_by_its_frame_pointer():
    script = """
        1 load-sp rip=0x3004 rsp=0xa000
        1 jump rip=0x4000
        1 step rip=0x4004 rbp=0xb000
        1 load-sp rip=0x4008 rsp=0x8ff8
        1 jump rip=0x2005
        1 note
    """
    assert stacks(TWO_CALLS + script) == ["2005@8ff8 1005@9000 root"]


def test_a_jump_table_may_go_through_the_link_register():
    script = """
        1 start pc=0x1000 sp=0x9000
        1 call pc=0x2000 x30=0x1004
        1 step pc=0x2004 sp=0x8f00
        1 step pc=0x2008 x30=0x2040
        1 note
        1 return pc=0x2040
        1 note
    """
    assert stacks(script, "aarch64") == ["2008@8f00 1004@9000 root", "2040@8f00 1004@9000 root"]


def test_a_signal_adds_a_trampoline_and_the_interrupted_frame():
    # struct sigcontext is 40 bytes into the ucontext, and has rsp and rip as its words 15 and 16.
    context = 0x7008 + 40
    script = f"""
        1 step rip=0x3004 r8=0x88
        store 0x7000 0x6000
        store {context} 0x88
        store {context + 15 * 8} 0x8ff0
        store {context + 16 * 8} 0x3004
        1 signal rip=0x4000 rsp=0x7000
        1 note
        1 return rip=0x6000 rsp=0x7008
        1 sigreturn rip=0x3004 rsp=0x8ff0
        1 note
    """
    assert stacks(TWO_CALLS + script) == [f"4000@7000 6000@7008 3004@8ff0 {CALLERS}", f"3004@8ff0 {CALLERS}"]


@pytest.mark.parametrize(
    "ending, stack", [("1 return rip=0x3010 rsp=0x8ff0", f"4000@8fe8 3010@8ff0 {CALLERS}"), ("", "unknown")]
)
def test_a_call_by_hand_is_a_frame_only_if_control_returns_to_it(ending, stack):
    script = "store 0x8fe8 0x3010\n1 step rip=0x3008 rsp=0x8fe8\n1 branch rip=0x4000\n1 note\n"
    assert stacks(TWO_CALLS + script + ending) == [stack]


def test_a_return_with_another_sp_leaves_the_callers_sp_unknown():
    script = "1 note\n1 step rip=0x3004 rsp=0x8fd0\n1 return rip=0x2005 rsp=0x8fd8"
    assert stacks(TWO_CALLS + script) == ["3000@8ff0 2005 1005@9000 root"]


def test_a_function_that_drops_its_arguments_and_preserves_no_register_still_returns():
    script = """
        1 start rip=0x1000 rsp=0x9000 rbx=1
        store 0x8ff8 0x1005
        1 call rip=0x2000 rsp=0x8ff8
        1 step rip=0x2001 rsp=0x8fe0
        store 0x8fd8 0x2005
        1 call rip=0x3000 rsp=0x8fd8
        1 step rip=0x3004 rbx=2
        1 note
        1 step rip=0x3008 rsp=0x8ff0
        store 0x8fe8 0x2005
        1 step rip=0x300c rsp=0x8fe8
        1 return rip=0x2005 rsp=0x8ff0
    """
    assert stacks(script) == ["3004@8fd8 2005 1005@9000 root"]
