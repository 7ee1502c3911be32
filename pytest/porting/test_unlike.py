"""What a port may differ in: byte order, DWARF numbers and the default row. unlike.s gives the values."""

import re
import struct
import subprocess
from pathlib import Path

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import BUILD, REPOSITORY
from tables.rows import DWARF, list_rows

PROGRAMS = BUILD / "test-programs" / "porting"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    flags = ["-mbig-endian", "-nostdlib", "-static", "-Wl,-Ttext=0x400800,--eh-frame-hdr,--build-id=none"]
    output = tmp_path_factory.mktemp("unlike") / "unlike"
    return ARCHITECTURES["aarch64"].compile(Path(__file__).with_name("unlike.s"), output, *flags)


def test_the_tables_list_the_rows_of_a_range(program):
    rows = list_rows("unlike", DWARF, program, 0x400808, 0x400820)
    # libdw takes the file for aarch64 code, and so adds a rule of its own for SP.
    assert [text.replace(" sp=CFA", "") for text in rows.values()][1:3] == [
        "CFA=sp+160 x19=[CFA-112] ra=[CFA-104]",
        "CFA=sp+352 x19=[CFA-112] ra=[CFA-104]",
    ]
    places = [(row.start - 0x400800, row.stop - 0x400800) for row in rows]
    assert places == [(0x8, 0xC), (0xC, 0x10), (0x10, 0x18), (0x1C, 0x20)]


def test_the_built_in_unwinder_follows_the_architectures_own_conventions(program):
    stack = bytes(192 + 48) + struct.pack(">QQ", 0x1919, 0x400804)
    command = [PROGRAMS / "unwind_unlike", program, "0x400000", "0x40081c", "0x8000", "0x400814"]
    assert subprocess.check_output(command, input=stack).decode().splitlines() == [
        "40081c@8000 400814@8000 400804@80c0 root",
        "40081c@8000 0 400814@8000 0 400804@80c0 1919 root",
    ]


@pytest.mark.parametrize("name", ["aarch64", "i386", "riscv64", "x86_64"])
def test_a_released_architecture_keeps_its_registers_in_dwarfs_order(name):
    folder = REPOSITORY / "arch" / name
    numbers = [int(each) for each in re.findall(r"REG\(\w+, *(\d+),", (folder / "registers.def").read_text())]
    first = re.search(r"FIRST_REGISTER_NUMBER (\d+)", (folder / "arch.c").read_text())
    assert numbers == [place + (int(first[1]) if first else 0) for place in range(len(numbers))]
