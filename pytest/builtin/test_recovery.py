"""Where the CFI is silent or out of reach. The code comes from the assembler, the answers from the ABI."""

import pytest

from builtin.assembly import AARCH64, FUNCTION, I386, X86_64, Cfi, elf_file, uleb
from builtin.code import FP, LINK, RBP, RBX, assemble, running
from builtin.process import ANONYMOUS, BASE, CALLER, MISSING, PC, RAW, STACK, Process, pattern

ELSEWHERE = 0x20000000


def test_a_popped_slot_is_taken_from_its_register(tmp_path):
    answer = running(tmp_path, X86_64, "ret", b"\x83\x02").unwind([CALLER])
    assert (answer.caller(), answer.registers[1][RBX]) == ((CALLER, STACK + 8, "epilogue"), pattern(RBX))


def test_strict_mode_leaves_a_popped_slot_unknown(tmp_path):
    answer = running(tmp_path, X86_64, "ret", b"\x83\x02", strict=True).unwind([CALLER])
    assert answer.caller()[2] == "cfi" and RBX not in answer.registers[1]


@pytest.mark.parametrize("rest", ["mov -8(%rsp), %rbx; ret", "jmp *%rax", "vzeroupper"])
def test_a_live_value_in_the_red_zone_is_read_or_unknown(tmp_path, rest):
    process = running(tmp_path, X86_64, rest, b"\x83\x02")
    assert RBX not in process.unwind([CALLER]).registers[1]
    assert process.unwind([CALLER], memory={STACK - 8: [0x77]}).registers[1][RBX] == 0x77


def test_a_return_address_in_the_red_zone_is_not_guessed(tmp_path):
    answer = running(tmp_path, X86_64, "jmp *-8(%rsp)", b"\x0e\x00").unwind([CALLER] * 4)
    assert (len(answer.frames), answer.stop) == (1, "red-zone")


def test_a_popped_slot_that_a_signal_overwrote_is_not_read(tmp_path):
    process = running(tmp_path, AARCH64, "ret", b"\x9d\x02\x9e\x01")
    answer = process.unwind([], registers={LINK: CALLER}, memory={STACK - 16: [1, 2]})
    assert (answer.caller(), answer.registers[1][FP]) == ((CALLER, STACK, "epilogue"), pattern(FP))


# With the caller's rbx, ebx or x19 in the second word and the return address in the fourth.
FUNCTIONS = [
    (X86_64, "add $8, %rsp; pop %rbx; pop %rcx; ret"),
    (
        X86_64,
        "1: imul $3, 8(%rsi,%rdi,4), %rbx; dec %ecx; jnz 1b; mov 8(%rsp), %rbx; lea 24(%rsp), %rsp; ret",
    ),
    (
        X86_64,
        "movabs $1 << 40, %rbx; mov %al, %ah; pxor %xmm3, %xmm4; lea -8(%rbp), %rsp; pop %rbx; leave; ret",
    ),
    (
        X86_64,
        "test %eax, %eax; je 1f; call *%rdx; ud2; 1: push %r12; pop %r12; pop %rax; pop %rbx; pop %rax; ret",
    ),
    (X86_64, "call *%rax; pop %rax; pop %rbx; pop %rax; jmp *%rdx"),
    (I386, "call 1f; 1: pop %ebx; pop %eax; pop %ebx; pop %eax; ret $4"),
    (AARCH64, "ldr x19, [sp, #8]; ldp x0, x30, [sp, #16]; add sp, sp, #32; ret"),
    (AARCH64, "cbz x0, 1f; brk #0; 1: blr x1; ldp x0, x19, [sp], #16; ldp x0, x30, [sp], #16; br x16"),
]


@pytest.mark.parametrize("machine, source", FUNCTIONS, ids=range(len(FUNCTIONS)))
def test_a_function_without_cfi_is_followed_to_its_return(tmp_path, machine, source):
    process = running(tmp_path, machine, source)
    answer = process.unwind([1, 0x77, 2, CALLER], registers={machine.frame_pointer: STACK + 16})
    assert answer.caller() == (CALLER, STACK + 4 * machine.word_size, "code")
    assert answer.registers[1][machine.callee_saved[0]] == 0x77


def test_strict_mode_stops_without_cfi(tmp_path):
    assert running(tmp_path, X86_64, "ret", strict=True).unwind([CALLER]).stop == "no-cfi"


def test_an_address_that_follows_no_call_is_not_taken_from_the_code(tmp_path):
    answer = running(tmp_path, X86_64, "ret").unwind([CALLER + 1])
    assert (len(answer.frames), answer.stop) == (1, "no-cfi")


def test_an_undescribed_push_is_seen_through(tmp_path):
    answer = running(tmp_path, X86_64, "pop %rbx; ret", b"").unwind([0x77, CALLER])
    assert (answer.caller(), answer.registers[1][RBX]) == ((CALLER, STACK + 16, "code"), 0x77)


def test_nothing_is_guessed_past_the_dump(tmp_path):
    answer = running(tmp_path, X86_64, "ret", b"\x0e\x40").unwind([CALLER, CALLER], registers={RBP: STACK})
    assert (len(answer.frames), answer.stop) == (1, "dump-limit")


def test_nothing_is_guessed_in_a_missing_module(tmp_path):
    process = running(tmp_path, X86_64, "ret").map(kind=MISSING, start=ELSEWHERE)
    answer = process.unwind([CALLER, CALLER], ELSEWHERE, registers={RBP: STACK})
    assert (len(answer.frames), answer.stop) == (1, "missing-module")


def test_every_instruction_of_a_lazy_plt(tmp_path):
    process = running(tmp_path, X86_64, "1: push 8(%rip); jmp *16(%rip); jmp *24(%rip); push $0x1000; jmp 1b")
    for offset, pushed in [(12, 0), (18, 0), (23, 1), (0, 1), (6, 2)]:
        process.sample([0] * pushed + [CALLER], PC + offset)
        assert process.answers()[-1].caller() == (CALLER, STACK + 8 * pushed + 8, "plt")


def test_a_thunk_does_not_claim_the_register_that_it_sets(tmp_path):
    answer = running(tmp_path, I386, "mov (%esp), %ebx; ret").unwind([CALLER])
    assert (answer.caller(), sorted(answer.registers[1])) == ((CALLER, STACK + 4, "thunk"), [5, 6, 7])


@pytest.mark.parametrize("machine, sp", [(X86_64, STACK + 8), (AARCH64, STACK)], ids=["x86_64", "aarch64"])
def test_a_call_through_a_null_pointer(tmp_path, machine, sp):
    answer = running(tmp_path, machine, "ret").unwind([CALLER], 0, registers={LINK: CALLER})
    assert answer.caller() == (CALLER, sp, "bad-call")


# Offsets of SP and pc from the handler's CFA, by the kernel's struct rt_sigframe or struct sigframe.
TRAMPOLINES = [
    (X86_64, "mov $15, %rax; syscall", 160, 168),
    (I386, "pop %eax; mov $119, %eax; int $0x80", 32, 60),
    (I386, "mov $173, %eax; int $0x80", 188, 216),
    (AARCH64, "mov x8, #139; svc #0", 560, 568),
]


@pytest.mark.parametrize("machine, source, sp_at, pc_at", TRAMPOLINES, ids=range(len(TRAMPOLINES)))
def test_a_trampoline_at_the_start_of_a_bare_page(tmp_path, machine, source, sp_at, pc_at):
    process = running(tmp_path, machine, "ret", b"").map(assemble(tmp_path, machine, source), RAW, ELSEWHERE)
    context = [0] * 80
    context[sp_at // machine.word_size], context[pc_at // machine.word_size] = 0x7777000, CALLER
    answer = process.unwind(
        context if machine == AARCH64 else [ELSEWHERE, *context], registers={LINK: ELSEWHERE}
    )
    assert [frame.kind for frame in answer.frames] == ["interrupted", "trampoline", "interrupted"]
    assert (answer.frames[2].pc, answer.frames[2].sp, answer.frames[2].method) == (
        CALLER,
        0x7777000,
        "signal-frame",
    )


def test_frame_pointers_lead_through_generated_code(tmp_path):
    process = running(tmp_path, X86_64, "ret").map(kind=ANONYMOUS, start=ELSEWHERE)
    answer = process.unwind(
        [5, STACK + 32, ELSEWHERE + 9, 6, 0, CALLER], ELSEWHERE, registers={RBP: STACK + 8}
    )
    assert [(frame.pc, frame.sp) for frame in answer.frames[1:]] == [
        (ELSEWHERE + 9, STACK + 24),
        (CALLER, STACK + 48),
    ]
    assert (answer.frames[2].method, answer.registers[2], answer.stop) == ("frame-pointer", {RBP: 0}, "root")


@pytest.mark.parametrize("pushed", [[], [STACK + 64]])
def test_generated_code_that_has_no_frame_yet_does_not_skip_its_caller(tmp_path, pushed):
    process = running(tmp_path, X86_64, "ret").map(kind=ANONYMOUS, start=ELSEWHERE)
    answer = process.unwind([*pushed, CALLER], ELSEWHERE, registers={RBP: STACK + 64})
    assert answer.caller()[:2] == (CALLER, STACK + 8 + 8 * len(pushed))


def test_sp_above_a_frame_record_comes_from_the_callers_cfi(tmp_path):
    process = running(tmp_path, AARCH64, "blr x0", b"\x0e\x20\x9d\x04\x9e\x03").map(
        kind=ANONYMOUS, start=ELSEWHERE
    )
    words = [STACK + 48, PC + 4, 0, 0, 0, 0, 0, CALLER]
    answer = process.unwind(words, ELSEWHERE, registers={FP: STACK, LINK: ELSEWHERE + 8})
    assert [(frame.pc, frame.sp) for frame in answer.frames[1:]] == [
        (PC + 4, STACK + 48),
        (CALLER, STACK + 80),
    ]


@pytest.mark.parametrize("instructions", [None, b""], ids=["no-cfi", "careless-cfi"])
def test_the_entry_stub_is_a_root(tmp_path, instructions):
    process = running(
        tmp_path, X86_64, "xor %ebp, %ebp; call 1f; 1: call *%rax; hlt", instructions, entry=FUNCTION
    )
    answer = process.unwind([CALLER], PC + 7)
    assert (len(answer.frames), answer.stop) == (1, "root")


def test_a_function_just_after_the_entry_stub_is_not_a_root(tmp_path):
    process = running(tmp_path, X86_64, "nop; call 1f; nop; 1: ret", entry=FUNCTION)
    answer = process.unwind([PC + 6], PC + 7)
    assert ([frame.pc for frame in answer.frames], answer.stop) == ([PC + 7, PC + 6], "root")


@pytest.mark.parametrize("frame_pointer, stop", [(0, "root"), (1, "no-cfi")])
def test_a_thread_start_is_a_root_only_with_a_zero_frame_pointer(tmp_path, frame_pointer, stop):
    process = running(tmp_path, X86_64, "ret; xor %ebp, %ebp; call *%r9; mov $60, %eax; syscall; hlt")
    answer = process.unwind([BASE + FUNCTION + 6, 0], registers={RBP: frame_pointer})
    assert (len(answer.frames), answer.stop) == (2, stop)


def test_a_function_that_the_entry_stub_runs_into_is_not_a_root(tmp_path):
    process = running(tmp_path, AARCH64, "bl .+0x100; ret", entry=FUNCTION)
    assert process.unwind([], PC + 4, registers={LINK: CALLER}).caller() == (CALLER, STACK, "code")


@pytest.mark.parametrize(
    "machine, source, instructions, words",
    [
        (I386, "pop %ebx; ret", b"\x0e\x00", [0, CALLER]),
        (AARCH64, "ldp x17, x30, [sp], #16; br x16", b"\x11\x1e\x7f", [0, CALLER]),
    ],
    ids=["return-below-sp", "return-above-cfa"],
)
def test_an_impossible_row_gives_way_to_the_code(tmp_path, machine, source, instructions, words):
    answer = running(tmp_path, machine, source, instructions).unwind(words)
    assert answer.caller() == (CALLER, STACK + 2 * machine.word_size, "code")


@pytest.mark.parametrize("callee, stop", [("jmp *%rax", "root"), ("ret", "jit")])
def test_a_direct_call_reaches_generated_code_only_through_a_tail_call(tmp_path, callee, stop):
    process = running(tmp_path, X86_64, f"call 1f; ret; 1: {callee}", b"")
    process.map(kind=ANONYMOUS, start=ELSEWHERE)
    assert process.unwind([0, PC + 5, CALLER], ELSEWHERE, registers={RBP: STACK}).stop == stop


def test_a_circle_of_frame_records_ends(tmp_path):
    process = running(tmp_path, AARCH64, "ret").map(kind=ANONYMOUS, start=ELSEWHERE)
    answer = process.unwind([STACK, ELSEWHERE + 8], ELSEWHERE, registers={FP: STACK})
    assert ([frame.sp for frame in answer.frames], answer.stop) == ([STACK, None], "jit")


@pytest.mark.parametrize("cfa, method", [(176, "cfi"), (184, "signal-frame")])
def test_a_trampolines_cfi_is_used_only_if_it_fits_the_kernels_layout(tmp_path, cfa, method):
    slots = {3: 6, 6: 7, 7: 2, 12: 13, 13: 12, 14: 11, 15: 10}
    rules = b"\x0e" + uleb(cfa) + b"".join(bytes([0x80 | number, slot]) for number, slot in slots.items())
    code = {FUNCTION: assemble(tmp_path, X86_64, "mov $15, %rax; syscall")}
    file = elf_file(X86_64, Cfi(X86_64, rules, augmentation="zRS").assemble(), code=code)
    answer = Process(tmp_path, X86_64).map(file).unwind([0] * 20 + [0x7777000, CALLER, 0])
    assert answer.caller() == (CALLER, 0x7777000, method)


def test_a_possible_row_is_not_overruled_by_a_path_through_a_call(tmp_path):
    """The row's return address follows no call, as a hand-made one need not. The call might not return."""
    answer = running(tmp_path, X86_64, "call *%rax; pop %rax; ret", b"").unwind([CALLER + 1, CALLER])
    assert answer.caller() == (CALLER + 1, STACK + 8, "cfi")


def test_code_is_not_followed_out_of_the_end_of_its_function(tmp_path):
    code = {FUNCTION + 0x3FE: assemble(tmp_path, X86_64, "call *%rax; pop %rax; ret")}
    process = Process(tmp_path, X86_64).map(elf_file(X86_64, Cfi(X86_64, b"").assemble(), code=code))
    assert process.unwind([0x77, CALLER], BASE + FUNCTION + 0x3FE).stop == "not-code"


@pytest.mark.parametrize("instructions", [b"\x13\x0e", b"\x0f\x01\x38"], ids=["below-sp", "null-page"])
def test_an_impossible_cfa_is_not_called_a_limit_of_the_dump(tmp_path, instructions):
    assert running(tmp_path, X86_64, "ud2", instructions).unwind([CALLER]).stop == "malformed-cfi"
    assert running(tmp_path, X86_64, "ret", instructions).unwind([CALLER]).caller() == (
        CALLER,
        STACK + 8,
        "code",
    )


SIGNATURE = 0x2A << 48


def test_a_sampled_pc_may_carry_a_signature(tmp_path):
    answer = running(tmp_path, AARCH64, "ret", b"").unwind([], PC | SIGNATURE, registers={LINK: CALLER})
    assert (answer.frames[0].pc, answer.caller()) == (PC, (CALLER, STACK, "cfi"))


@pytest.mark.parametrize(
    "instructions, is_signed",
    [(b"\x2b\x01\x00", True), (b"\x2d\x2b\x02\x7c", True), (b"\x2d\x2b\x00\x00", False)],
)
def test_set_ra_state_says_whether_the_return_address_is_signed(tmp_path, instructions, is_signed):
    process = running(tmp_path, AARCH64, "ret", instructions, strict=True)
    assert process.unwind([], registers={LINK: CALLER | SIGNATURE}).stop == (
        "root" if is_signed else "not-code"
    )
