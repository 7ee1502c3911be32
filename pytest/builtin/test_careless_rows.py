"""CFI that leaves out a prologue or an epilogue. The code is assembled, and the answers are the ABI's."""

from pathlib import Path

import pytest

from builtin.assembly import AARCH64, I386, X86_64
from builtin.code import FP, LINK, RBX, running
from builtin.process import CALLER, PC, STACK, pattern
from conformance.corpus import corpus_captures
from driver.command import check, unwindiff

X19, EAX, EDI = 19, 0, 7

FUNCTION = """
    stp x29, x30, [sp, #-32]!
    str x19, [sp, #16]
    mov x29, sp
    blr x0
    ldr x19, [sp, #16]
    ldp x29, x30, [sp], #32
    ret
"""
# After three instructions: CFA=x29+32, x29=[CFA-32], x30=[CFA-24], x19=[CFA-16].
BODY_ONLY = b"\x4c\x0c\x1d\x20\x9d\x04\x9e\x03\x93\x02"
FRAME = [pattern(FP), CALLER, pattern(X19), 0]


@pytest.mark.parametrize("offset", [4, 8])
def test_a_prologue_that_the_cfi_leaves_out(tmp_path: Path, offset: int) -> None:
    answer = running(tmp_path, AARCH64, FUNCTION, BODY_ONLY).unwind(FRAME, PC + offset, {LINK: CALLER})
    assert (answer.caller(), answer.registers[1][X19]) == ((CALLER, STACK + 32, "code"), pattern(X19))


def test_an_epilogue_that_the_cfi_leaves_out(tmp_path: Path) -> None:
    process = running(tmp_path, AARCH64, FUNCTION, BODY_ONLY)
    answer = process.unwind([0, CALLER] * 8, PC + 24, {LINK: CALLER, FP: STACK + 64})
    assert answer.caller() == (CALLER, STACK, "code")


def test_the_body_of_such_a_function_keeps_its_row(tmp_path: Path) -> None:
    answer = running(tmp_path, AARCH64, FUNCTION, BODY_ONLY).unwind(FRAME, PC + 12, {FP: STACK})
    assert answer.caller() == (CALLER, STACK + 32, "cfi")


def test_a_path_from_the_entry_does_not_know_sp_in_a_loop_that_lowers_it(tmp_path: Path) -> None:
    """The CFI leaves out x20, which is saved and never changed."""
    source = "stp x29, x30, [sp, #-32]!; stp x19, x20, [sp, #16]; mov x29, sp"
    source += "; 1: mov x21, x0; sub sp, sp, x0; b 1b"
    process = running(tmp_path, AARCH64, source, BODY_ONLY)
    answer = process.unwind([0, CALLER, *FRAME], PC + 12, {FP: STACK + 16})
    assert answer.caller()[:2] == (CALLER, STACK + 48)


def test_strict_mode_believes_a_careless_row(tmp_path: Path) -> None:
    process = running(tmp_path, AARCH64, FUNCTION, BODY_ONLY, strict=True)
    assert process.unwind(FRAME, PC + 4, {LINK: CALLER}).caller() == (CALLER, STACK, "cfi")


def test_a_push_is_seen_even_if_the_row_leads_to_a_call_site(tmp_path: Path) -> None:
    answer = running(tmp_path, X86_64, "push %rbx; xor %ebx, %ebx; ud2", b"").unwind([CALLER] * 2, PC + 3)
    assert (answer.caller(), answer.registers[1][RBX]) == ((CALLER, STACK + 16, "code"), CALLER)


def test_a_register_that_waits_in_a_scratch_register(tmp_path: Path) -> None:
    process = running(tmp_path, I386, "mov %edi, %eax; xor %edi, %edi; mov %eax, %edi; ret", b"")
    assert process.unwind([CALLER], PC + 4).registers[1][EDI] == pattern(EAX)


def test_an_overwritten_link_register_is_not_reported(tmp_path: Path) -> None:
    process = running(tmp_path, AARCH64, "str x30, [x0]; adr x30, .; br x1", b"")
    answer = process.unwind([], PC + 8, {LINK: CALLER})
    assert (len(answer.frames), answer.stop) == (1, "unknown-register")


def test_a_helper_that_returns_with_a_new_frame_keeps_its_row(tmp_path: Path) -> None:
    """The caller's SP is that before the call, whatever it will be after the return."""
    process = running(tmp_path, AARCH64, "stp x19, x20, [sp, #-16]!; ret", b"")
    assert process.unwind([], registers={LINK: CALLER}).caller() == (CALLER, STACK, "cfi")


def test_a_cold_part_is_not_followed_as_if_it_were_a_function(tmp_path: Path) -> None:
    process = running(tmp_path, X86_64, "xor %ebx, %ebx; nop; call *%rax; ud2", b"\x0e\x10")
    assert process.unwind([0, CALLER], PC + 2).caller() == (CALLER, STACK + 16, "cfi")


def test_a_rule_stands_where_the_decoder_loses_the_return_address(tmp_path: Path) -> None:
    source = ".arch armv8.3-a; pacia x30, sp; stp x29, x30, [sp, #-16]!; nop; mov x19, #1; b ."
    process = running(tmp_path, AARCH64, source, b"\x48\x0e\x10\x9d\x02\x9e\x01")
    assert process.unwind([0, CALLER], PC + 16).caller() == (CALLER, STACK + 16, "cfi")


def test_gdb_which_believes_such_a_row_is_no_witness_against_the_code() -> None:
    (capture,) = [path for path in corpus_captures() if path.name == "leaf-aarch64"]
    by_execution = check("-u", "builtin", "-u", "gdb", capture)
    assert not by_execution["builtin"]["findings"] and "bad-cfi" in by_execution["gdb"]["causes"]
    assert set(check("-u", "builtin", "--reference", "gdb", capture)["builtin"]["causes"]) == {"unknown"}
    assert "probable bug" not in unwindiff("check", "-u", "builtin", "--reference", "gdb", capture).stdout
