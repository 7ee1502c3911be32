"""Each call frame instruction, with the result that DWARF 5, section 6.4.2 gives it."""

import pytest

from builtin.assembly import AARCH64, FUNCTION, I386, X86_64, Cfi, block, elf_file, sleb, unsigned
from builtin.process import CALLER, PC, STACK, Process, pattern

RBX, RBP, R12 = 3, 6, 12
CFA_32 = b"\x0e\x20"
SLOTS = [0xA0, 0xA1, 0xA2, CALLER, 0xA4]


def strict(folder, instructions, machine=X86_64, **options):
    section = Cfi(machine, instructions, **options).assemble()
    return Process(folder, machine, strict=True).map(elf_file(machine, section))


CFA_RULES = {
    "def_cfa": b"\x0c\x06\x10",
    "def_cfa_sf": b"\x12\x06" + sleb(-2),
    "def_cfa_register": b"\x0e\x10\x0d\x06",
    "def_cfa_offset": CFA_32,
    "def_cfa_offset_sf": b"\x13" + sleb(-4),
    "def_cfa_expression": b"\x0f" + block(b"\x77\x20"),
    "register_after_expression": b"\x0e\x10\x0f" + block(b"\x30") + b"\x0d\x06",
    "nop": b"\x00" + CFA_32 + b"\x00",
    "GNU_args_size": b"\x2e\x0e" + CFA_32,
    "restore_state": CFA_32 + b"\x0a\x0c\x03\x08\x0b",
    "nested_states": CFA_32 + b"\x0a\x0e\x08" * 64 + b"\x0b" * 64,
    "padded_operand": b"\x0e\xa0\x80\x80\x00",
}


@pytest.mark.parametrize("name", CFA_RULES)
def test_the_cfa_follows_its_rule(tmp_path, name):
    answer = strict(tmp_path, CFA_RULES[name]).unwind(SLOTS, registers={RBP: STACK + 16})
    assert answer.caller() == (CALLER, STACK + 32, "cfi")


REGISTER_RULES = {
    "no_rule": (b"", pattern(RBX)),
    "offset": (b"\x83\x02", 0xA2),
    "offset_extended": (b"\x05\x03\x03", 0xA1),
    "offset_extended_sf": (b"\x11\x03" + sleb(4), 0xA0),
    "GNU_negative_offset_extended": (b"\x0e\x18\x90\x00\x2f\x03\x01", 0xA4),
    "val_offset": (b"\x14\x03\x02", STACK + 16),
    "val_offset_sf": (b"\x15\x03" + sleb(-2), STACK + 48),
    "register": (b"\x09\x03\x01", pattern(1)),
    "register_reads_the_callee": (b"\x81\x02\x09\x03\x01", pattern(1)),
    "expression": (b"\x10\x03" + block(b"\x48\x1c"), 0xA1),
    "short_expression": (b"\x10\x03" + block(b"\x77\x10"), 0xA2),
    "val_expression": (b"\x16\x03" + block(b"\x35\x22"), STACK + 37),
    "undefined": (b"\x07\x03", None),
    "same_value": (b"\x83\x02\x08\x03", pattern(RBX)),
    "restore": (b"\x83\x02\xc3", pattern(RBX)),
    "restore_extended": (b"\x83\x02\x06\x03", pattern(RBX)),
    "restore_state": (b"\x83\x02\x0a\x83\x03\x0b", 0xA2),
    "past_the_dump": (b"\x11\x03" + sleb(-9), None),
    "vector_register": (b"\x05\x43\x02\x06\x43", pattern(RBX)),
}


@pytest.mark.parametrize("name", REGISTER_RULES)
def test_a_register_follows_its_rule(tmp_path, name):
    instructions, expected = REGISTER_RULES[name]
    answer = strict(tmp_path, CFA_32 + instructions).unwind(SLOTS)
    assert answer.stop == "root"
    assert answer.registers[1].get(RBX) == expected


def test_restore_goes_back_to_the_rule_of_the_cie(tmp_path):
    process = strict(tmp_path, b"\x83\x03\xc3", initial=b"\x0c\x07\x20\x90\x01\x83\x02")
    assert process.unwind(SLOTS).registers[1][RBX] == 0xA2


ADVANCES = {
    "advance_loc": (b"\x4a", 40),
    "advance_loc1": (b"\x02\x90", 0x240),
    "advance_loc2": (b"\x03" + unsigned(0xF0, 2), 0x3C0),
    "advance_loc4": (b"\x04" + unsigned(0x20, 4), 0x80),
    "MIPS_advance_loc8": (b"\x1d" + unsigned(0x20, 8), 0x80),
    "set_loc": (b"\x01" + unsigned(FUNCTION + 0x33, 4), 0x33),
}


@pytest.mark.parametrize("name", ADVANCES)
def test_a_row_starts_exactly_at_its_location(tmp_path, name):
    advance, distance = ADVANCES[name]
    process = strict(tmp_path, advance + CFA_32, code_alignment=4, encoding=0x03)
    for pc in (PC + distance - 1, PC + distance, PC + distance - 2):
        process.sample([CALLER, 0, 0, CALLER], pc)
    assert [answer.caller()[1] for answer in process.answers()] == [STACK + 8, STACK + 32, STACK + 8]


@pytest.mark.parametrize("machine", [X86_64, I386, AARCH64], ids=["x86_64", "i386", "aarch64"])
def test_every_callee_saved_register_is_restored_and_no_other_is_claimed(tmp_path, machine):
    saved = [machine.return_column, *machine.callee_saved]
    rules = b"".join(bytes([0x80 | number, slot + 1]) for slot, number in enumerate(saved))
    process = strict(tmp_path, bytes([0x0E, len(saved) * machine.word_size]) + rules, machine)
    answer = process.unwind([0x700 + number for number in reversed(machine.callee_saved)] + [CALLER])
    assert answer.registers[1] == {number: 0x700 + number for number in machine.callee_saved}


def test_a_return_address_takes_the_row_of_its_call(tmp_path):
    answer = strict(tmp_path, b"\x50" + CFA_32).unwind([PC + 16, CALLER, 0, 0, 0])
    assert [frame.pc for frame in answer.frames] == [PC, PC + 16, CALLER]


def test_the_frame_after_a_signal_frame_is_exact(tmp_path):
    answer = strict(tmp_path, b"\x50" + CFA_32, augmentation="zRS").unwind([PC + 16, 0, 0, 0, CALLER])
    assert [(frame.pc, frame.kind) for frame in answer.frames[1:]] == [
        (PC + 16, "interrupted"),
        (CALLER, "interrupted"),
    ]


def test_a_rule_for_sp_wins_over_the_cfa(tmp_path):
    assert strict(tmp_path, CFA_32 + b"\x87\x02").unwind(SLOTS).caller() == (CALLER, 0xA2, "cfi")


def test_the_cfa_may_rest_on_a_register_that_the_callee_left_alone(tmp_path):
    process = strict(tmp_path, b"\x50\x0c\x0c\x08")
    answer = process.unwind([PC + 32, 0, 0, CALLER], registers={R12: STACK + 24})
    assert [(frame.pc, frame.sp) for frame in answer.frames[1:]] == [
        (PC + 32, STACK + 8),
        (CALLER, STACK + 32),
    ]


def test_the_return_column_may_be_any_number(tmp_path):
    assert strict(tmp_path, b"", version=3, return_column=200).unwind([CALLER]).caller()[0] == CALLER


def test_a_frame_that_repeats_itself_stops_the_walk(tmp_path):
    answer = strict(tmp_path, b"\x0e\x00\x09\x10\x03").unwind([], registers={RBX: PC + 1})
    assert (len(answer.frames), answer.stop) == (2, "loop")


def test_an_address_outside_the_code_is_not_reported(tmp_path):
    answer = strict(tmp_path, b"").unwind([STACK])
    assert (len(answer.frames), answer.stop) == (1, "not-code")


def test_a_register_that_was_not_sampled_stops_the_walk(tmp_path):
    assert strict(tmp_path, b"\x0d\x06").unwind(SLOTS, registers={RBP: None}).stop == "unknown-register"


def test_the_dump_must_hold_the_whole_slot(tmp_path):
    process = strict(tmp_path, b"\x0e\x09")
    assert process.unwind([CALLER << 8]).stop == "dump-limit"
    assert process.unwind([CALLER << 8], memory={STACK + 8: [0]}).caller()[0] == CALLER


def test_the_frames_stop_at_the_capacity(tmp_path):
    process = strict(tmp_path, b"")
    process.sample([PC + 1] * 4 + [CALLER], capacity=5)
    process.sample([PC + 1] * 3 + [CALLER], capacity=5)
    assert [(len(answer.frames), answer.stop) for answer in process.answers()] == [
        (5, "frame-limit"),
        (5, "root"),
    ]


MALFORMED = {
    b"\x17": "instruction is unknown",
    b"\x0b": "no state to restore",
    b"\x0a" * 65: "more than 64 states",
    b"\x0e\x80": "ends too early",
    b"\x0f\x7f": "ends too early",
    b"\x01" + bytes(4): "moves backwards",
    b"\x2d": "another architecture",
}


@pytest.mark.parametrize("instructions", MALFORMED, ids=lambda code: code[:2].hex())
def test_malformed_instructions_name_the_file_the_section_and_the_fault(tmp_path, instructions):
    answer = strict(tmp_path, instructions, encoding=0x03).unwind([CALLER])
    assert answer.stop == "malformed-cfi"
    assert answer.detail.startswith("file1: .eh_frame+0x") and MALFORMED[instructions] in answer.detail


@pytest.mark.parametrize(
    "code_bits, extras",
    [
        (0x007F << 48, {"pauth_mask": 0x007F << 48}),
        (0x0055 << 48, {}),
        (0x7FFF80 << 32, {}),
    ],
    ids=["given", "48-bit", "39-bit"],
)
def test_an_authentication_code_is_stripped(tmp_path, code_bits, extras):
    section = Cfi(AARCH64, b"\x2d\x44\x0e\x10\x9e\x01").assemble()
    high = (1 << 39) - 0x100000
    process = Process(tmp_path, AARCH64, strict=True).map(elf_file(AARCH64, section), start=high)
    caller = high + CALLER % 0x10000
    process.sample([], high + FUNCTION, registers={30: caller | code_bits}, extras=extras)
    process.sample([0, caller | code_bits], high + FUNCTION + 4, extras=extras)
    assert [answer.caller()[:2] for answer in process.answers()] == [(caller, STACK), (caller, STACK + 16)]


def test_the_cfa_may_depend_on_the_vector_length(tmp_path):
    sp_plus_eight_times_vg = b"\x8f\x00\x92\x2e\x00\x38\x1e\x22"
    process = strict(tmp_path, b"\x0f" + block(sp_plus_eight_times_vg), AARCH64)
    for extras in ({"vg": 2}, {"vg": 8}, {}):
        process.sample([], registers={30: CALLER}, extras=extras)
    short, long, unknown = process.answers()
    assert (short.caller()[1], long.caller()[1], unknown.stop) == (STACK + 16, STACK + 64, "unknown-register")


def test_the_cfa_may_rest_on_a_register_that_a_callee_saved(tmp_path):
    process = strict(tmp_path, b"\x0e\x10\x8c\x02\x50\x0c\x0c\x08\xcc")
    answer = process.unwind([STACK + 24, PC + 32, 0, CALLER], registers={R12: STACK + 16})
    assert (answer.frames[2].pc, answer.frames[2].sp, answer.stop) == (CALLER, STACK + 32, "root")


def test_a_realigned_frame_has_its_cfa_saved_below_the_frame_pointer(tmp_path):
    realigned = b"\x50\x0f" + block(b"\x76\x78\x06") + b"\x10\x06" + block(b"\x76\x00")
    answer = strict(tmp_path, realigned).unwind(
        [PC + 32, STACK + 40, 0x77, 0, CALLER], registers={RBP: STACK + 16}
    )
    assert (answer.frames[2].pc, answer.frames[2].sp, answer.registers[2][RBP]) == (CALLER, STACK + 40, 0x77)
