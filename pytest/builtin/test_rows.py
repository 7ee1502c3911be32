"""Every row of the system's libraries, against libdw."""

import subprocess

import pytest

from builtin.assembly import X86_64, Cfi, elf_file
from builtin.process import PROGRAMS
from driver.architectures import ARCHITECTURES

LOADERS = {"x86_64": "ld-linux-x86-64.so.2", "i386": "ld-linux.so.2", "aarch64": "ld-linux-aarch64.so.1"}

# On x86-64, libdw 0.188 calls an rbx that a row does not mention undefined.
# The psABI (section 3.2.1) has a function preserve it.
LIBDW_FAULTS = {("rbx", "same", "undefined")}


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("library", ["libc.so.6", "libstdc++.so.6", "loader"])
@pytest.mark.parametrize("name", LOADERS)
def test_every_row_equals_libdws(name, library):
    tool = ARCHITECTURES[name].tool
    path = output_of(tool("g++"), f"-print-file-name={library.replace('loader', LOADERS[name])}").strip()
    *differences, total = output_of(PROGRAMS / "compare_rows", path).splitlines()
    fde_count, row_count, _, malformed = map(int, total.split()[1:])

    assert [line for line in differences if tuple(line.split()[2:]) not in LIBDW_FAULTS] == []
    listing = output_of(tool("readelf"), "--debug-dump=frames,no-follow-links", path)
    ranges = [line.split("pc=")[1].split("..") for line in listing.splitlines() if " FDE " in line]
    assert fde_count == sum(start != end for start, end in ranges)
    assert row_count > fde_count > 100 and malformed == 0


def test_an_fde_that_passes_the_top_of_memory_has_no_empty_row(tmp_path):
    cfi, advance_by_three = Cfi(encoding=0), b"\x43"
    section = cfi.cie() + cfi.fde(len(cfi.cie()), 2**64 - 4, 8, advance_by_three) + bytes(4)
    (tmp_path / "file").write_bytes(elf_file(X86_64, section))
    command = [PROGRAMS / "compare_rows", tmp_path / "file"]
    total = subprocess.check_output(command, text=True, timeout=60).splitlines()[-1]
    assert total.split()[1:3] == ["1", "1"]
