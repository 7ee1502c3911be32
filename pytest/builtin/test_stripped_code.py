"""Functions that have no CFI and no symbol, and whose return is out of reach. The answers are the ABI's."""

from pathlib import Path

import pytest

from builtin.assembly import AARCH64, I386, RISCV64, X86_64, Machine
from builtin.code import LINK, running
from builtin.process import CALLER, PC, STACK

NEVER_RETURNING = [
    (X86_64, "push %rbx; sub $16, %rsp; call *%rax; ud2", 7),
    (X86_64, "push %rbx; sub $16, %rsp; call *%rax; xor %eax, %eax; ret", 7),
    (X86_64, "push %rbx; sub $16, %rsp; call *%rax; jmp 1f; 1: call *%rax; ud2", 11),
    (I386, "push %ebx; sub $8, %esp; call *%eax; ud2", 6),
    (AARCH64, "sub sp, sp, #32; stp x19, x30, [sp, #16]; blr x0; brk #0", 12),
    (AARCH64, "sub sp, sp, #32; stp x19, x30, [sp, #16]; blr x0; ret", 12),
]


@pytest.mark.parametrize("machine, source, offset", NEVER_RETURNING, ids=range(len(NEVER_RETURNING)))
def test_a_function_that_never_returns_is_followed_from_its_prologue(
    tmp_path: Path, machine: Machine, source: str, offset: int
) -> None:
    """The sample is in a leaf that it has called. A `ret` after the call is the next function's."""
    process = running(tmp_path, machine, f".org 8, 0xcc; ret; .balign 16; {source}")
    return_address = PC + 16 + offset
    pushed = [] if machine == AARCH64 else [return_address]
    answer = process.unwind(
        [*pushed, CALLER, 0, 0x77, CALLER], PC + 8, {} if pushed else {LINK: return_address}
    )
    top = STACK + (len(pushed) + 4) * machine.word_size
    assert [(frame.pc, frame.sp) for frame in answer.frames[2:]] == [(CALLER, top)]
    assert answer.registers[2][machine.callee_saved[0]] == 0x77


def test_code_that_shows_no_prologue_is_not_taken_for_a_function(tmp_path: Path) -> None:
    answer = running(tmp_path, X86_64, "int3; int3; ret; push %rax; push %rax; call *%rax; ud2").unwind(
        [CALLER] * 4, PC + 5
    )
    assert (len(answer.frames), answer.stop) == (1, "no-cfi")


SWITCHES = [
    (X86_64, "add %rcx, %rdx; jmp *%rdx; nopl (%rax); add $24, %rsp; ret"),
    (X86_64, "jmp *0x1000(,%rax,8); add $24, %rsp; ret"),
    (I386, "add %ecx, %edx; jmp *%edx; add $12, %esp; ret"),
    (AARCH64, "add x0, x1, w0, sxth #2; br x0; ldp x0, x30, [sp, #16]; add sp, sp, #32; ret"),
    (RISCV64, ".option rvc; add a5, a5, a4; jr a5; ld ra, 24(sp); addi sp, sp, 32; ret"),
]


@pytest.mark.parametrize("machine, source", SWITCHES, ids=range(len(SWITCHES)))
def test_a_jump_through_a_table_is_no_tail_call(tmp_path: Path, machine: Machine, source: str) -> None:
    answer = running(tmp_path, machine, source).unwind([CALLER, 0, 0, CALLER])
    assert answer.caller() == (CALLER, STACK + 4 * machine.word_size, "code")


def test_the_copy_of_a_return_address_in_a_realigned_frame_gives_no_sp(tmp_path: Path) -> None:
    source = "lea 4(%esp), %ecx; and $-16, %esp; push -4(%ecx); push %ebp; mov %esp, %ebp; ud2"
    answer = running(tmp_path, I386, source).unwind(
        [0, CALLER, 0, 0, 0, CALLER], PC + 13, {I386.frame_pointer: STACK}
    )
    assert (len(answer.frames), answer.stop) == (1, "no-cfi")


@pytest.mark.parametrize("option", ["rvc", "norvc"])
def test_a_frame_whose_size_is_built_in_a_register(tmp_path: Path, option: str) -> None:
    source = (
        f".option {option}; lui t0, 1; addi t0, t0, -16; add sp, sp, t0; ld ra, 8(sp); addi sp, sp, 16; ret"
    )
    answer = running(tmp_path, RISCV64, source).unwind([0] * 511 + [CALLER])
    assert answer.caller() == (CALLER, STACK + 4096, "code")
