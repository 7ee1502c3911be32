"""Each operation that CFI allows, with the result that DWARF 5, section 2.5.1 gives it."""

import pytest

from builtin.assembly import DATA, FUNCTION, I386, X86_64, Cfi, block, elf_file, sleb, uleb, unsigned
from builtin.process import BASE, CALLER, PC, STACK, Process, pattern


def signed(*values):
    return b"".join(b"\x11" + sleb(value) for value in values)


def word_operations(size):
    return {
        "lit": (b"\x4f", 31),
        "addr": (b"\x03" + unsigned(0x1234, size), BASE + 0x1234),
        "const1u": (b"\x08\xff", 255),
        "const1s": (b"\x09\xff", -1),
        "const2u": (b"\x0a\x00\x80", 0x8000),
        "const2s": (b"\x0b\x00\x80", -0x8000),
        "const4u": (b"\x0c\x00\x00\x00\x80", 0x80000000),
        "const4s": (b"\x0d\x00\x00\x00\x80", -0x80000000),
        "const8u": (b"\x0e" + unsigned(0x1122334455667788, 8), 0x1122334455667788),
        "const8s": (b"\x0f" + unsigned(-5, 8), -5),
        "constu": (b"\x10" + uleb(0x4040), 0x4040),
        "consts": (signed(-300), -300),
        "the_cfa_comes_first": (b"", STACK + size),
        "call_frame_cfa": (b"\x13\x9c", STACK + size),
        "breg": (b"\x71\x7f", pattern(1) - 1),
        "bregx": (b"\x92\x02\x05", pattern(2) + 5),
        "reg": (b"\x51", pattern(1)),
        "regx": (b"\x90\x02", pattern(2)),
        "dup": (b"\x33\x12\x22", 6),
        "drop": (b"\x33\x34\x13", 3),
        "over": (b"\x33\x34\x14", 3),
        "pick": (b"\x33\x34\x35\x15\x02", 3),
        "swap": (b"\x33\x38\x16\x1c", 5),
        "rot_top": (b"\x31\x32\x33\x17", 2),
        "rot_second": (b"\x31\x32\x33\x17\x13", 1),
        "rot_third": (b"\x31\x32\x33\x17\x13\x13", 3),
        "deref": (b"\x06", 0x8899AABB),
        "deref_size": (b"\x94\x02", 0xAABB),
        "deref_of_a_constant": (b"\x03" + unsigned(DATA, size) + b"\x06", FUNCTION),
        "xderef": (b"\x30\x16\x18", 0x8899AABB),
        "xderef_size": (b"\x30\x16\x95\x01", 0xBB),
        "abs": (signed(-7) + b"\x19", 7),
        "and": (b"\x3c\x3a\x1a", 8),
        "div": (signed(-7, 2) + b"\x1b", -3),
        "div_overflow": (signed(-(1 << 8 * size - 1), -1) + b"\x1b", 1 << 8 * size - 1),
        "minus": (b"\x33\x35\x1c", -2),
        "mod": (signed(-1, 16) + b"\x1d", 15),
        "mul": (signed(-3, 5) + b"\x1e", -15),
        "neg": (b"\x35\x1f", -5),
        "not": (b"\x35\x20", ~5),
        "or": (b"\x3c\x3a\x21", 14),
        "plus": (signed(-1, 2) + b"\x22", 1),
        "plus_uconst": (b"\x31\x23" + uleb(200), 201),
        "shl": (b"\x33\x34\x24", 48),
        "shl_by_too_much": (signed(1, 64) + b"\x24", 0),
        "shr": (signed(-1, 4) + b"\x25", (1 << 8 * size - 4) - 1),
        "shra": (signed(-32, 4) + b"\x26", -2),
        "xor": (b"\x3c\x3a\x27", 6),
        "bra_taken": (b"\x35\x31\x28\x01\x00\x36", 5),
        "bra_not_taken": (b"\x35\x30\x28\x01\x00\x36", 6),
        "bra_backwards": (b"\x35\x31\x1c\x12\x28\xfa\xff", 0),
        "skip": (b"\x35\x2f\x01\x00\x36", 5),
        "nop": (b"\x35\x96", 5),
    }


def value_of(folder, machine, expression):
    section = Cfi(machine, b"\x16\x03" + block(expression)).assemble()
    process = Process(folder, machine, strict=True).map(elf_file(machine, section))
    return process.unwind([CALLER, 0x8899AABB]).registers[1][3]


@pytest.mark.parametrize("machine", [X86_64, I386], ids=["64", "32"])
@pytest.mark.parametrize("name", word_operations(8))
def test_an_operation_gives_its_value(tmp_path, machine, name):
    expression, expected = word_operations(machine.word_size)[name]
    assert value_of(tmp_path, machine, expression) == expected % (1 << 8 * machine.word_size)


@pytest.mark.parametrize("machine", [X86_64, I386], ids=["64", "32"])
@pytest.mark.parametrize("opcode, name", list(enumerate(["eq", "ge", "gt", "le", "lt", "ne"], 0x29)))
def test_comparisons_are_signed(tmp_path, machine, opcode, name):
    for left, right in [(-1, 1), (1, 1), (1, -1)]:
        expected = getattr(left, f"__{name}__")(right)
        assert value_of(tmp_path, machine, signed(left, right) + bytes([opcode])) == expected


MALFORMED = {
    b"": "underflows",
    b"\x30\x17": "underflows",
    b"\x30" * 300: "overflows",
    b"\x31\x30\x1b": "divides by zero",
    b"\x31\x30\x1d": "divides by zero",
    b"\x2f\xfd\xff": "10,000 operations",
    b"\x2f\xfc\xff": "leaves its expression",
    b"\x2f\x01\x00": "leaves its expression",
    b"\x77\x00\x94\x09": "impossible size",
    b"\x9c": "not allowed in CFI",
    b"\x91\x00": "not allowed in CFI",
    b"\x0c\x00": "ends too early",
}


@pytest.mark.parametrize("expression", MALFORMED, ids=lambda code: code[:4].hex())
def test_a_malformed_expression_is_a_named_stop(tmp_path, expression):
    section = Cfi(X86_64, b"\x0f" + block(expression)).assemble()
    answer = Process(tmp_path, X86_64).map(elf_file(X86_64, section)).unwind([CALLER])
    assert answer.stop == "malformed-cfi" and MALFORMED[expression] in answer.detail


def test_slow_expressions_in_every_frame_run_out_of_a_common_budget(tmp_path):
    countdown = b"\x0a" + unsigned(2000, 2) + b"\x31\x1c\x12\x28\xfa\xff\x77\x08"
    section = Cfi(X86_64, b"\x0f" + block(countdown)).assemble()
    process = Process(tmp_path, X86_64, strict=True).map(elf_file(X86_64, section))
    process.sample([PC + 1] * 4000, capacity=4096)
    assert "run for too long" in process.answers()[0].detail
