"""What version 2 of the protocol adds, and what becomes of an adapter that speaks version 1."""

import json
from pathlib import Path

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import check, unwind, unwindiff
from perf.binaries import Binary

SCRIPTED = Path(__file__).with_name("scripted.py")
IN_VERSION_1 = ("aarch64", "i386", "riscv64", "x86_64")


@pytest.fixture
def converse(tmp_path, monkeypatch):
    monkeypatch.setenv("ADAPTER_LOG", str(tmp_path / "log"))
    monkeypatch.setenv("ADAPTER_VERSION", "2")

    def requests(capture):
        unwind(capture, SCRIPTED)
        return [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]

    return requests


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_version_1_goes_on_working_where_it_did_and_is_unsupported_elsewhere(record, arch):
    run = check("-u", SCRIPTED, record(arch), status=1)["scripted"]
    if arch in IN_VERSION_1:
        assert list(run["outcomes"]) == ["short"]
    else:
        assert list(run["outcomes"]) == ["unsupported"] and "needs version 2" in run["unsupported"]


# From each psABI and asm/perf_regs.h: byte order, CFA, caller's SP and mode bits.
# Then a register's DWARF and perf numbers.
@pytest.mark.parametrize(
    "arch, conventions, register",
    [
        ("arm", [0, 0, 0, 1], [14, 14, "lr"]),
        ("ppc64le", [0, 0, 0, 0], [65, 36, "lr"]),
        ("s390x", [1, 160, -160, 0], [17, 18, "f2"]),
        ("x86_64", [0, 8, 0, 0], [3, 1, "rbx"]),
    ],
)
def test_the_hello_describes_the_architecture(converse, record, arch, conventions, register):
    *earlier, sample = converse(record(arch))
    hello = [each for each in earlier if each["type"] == "hello"][-1]
    assert hello["conventions"] == conventions
    (number,) = [each[0] for each in hello["registers"] if each[1:] == register]
    assert str(number) in sample["registers"]


def record_with_sections(folder):
    flags = ["-g", "-fno-asynchronous-unwind-tables", "-Wa,--gsframe", "-no-pie"]
    program = ARCHITECTURES["x86_64"].compile(Path(__file__).with_name("calls.c"), folder / "calls", *flags)
    unwindiff("record", "--gdb", "off", "--from", "leaf", "-o", folder / "capture", "--", program)
    return program, folder / "capture"


def test_a_module_names_its_sections(converse, tmp_path):
    program, capture = record_with_sections(tmp_path)
    (module,) = [each for each in converse(capture) if each.get("names", [""])[0] == str(program)]
    for name in ".text", ".eh_frame", ".sframe", ".debug_frame":
        address, size, offset, flags = module["sections"][name]
        assert (address, size) == Binary(program).section(name)
        assert flags == (name != ".debug_frame")
    offset = module["sections"][".sframe"][2]
    assert program.read_bytes()[offset : offset + 2] == b"\xe2\xde"


@pytest.mark.parametrize("tables, cause", [(0, "unwinder"), (1, "unwinder"), (2, "no-cfi"), (4, "no-cfi")])
def test_an_adapter_is_blamed_only_for_the_tables_that_it_reads(record, monkeypatch, tables, cause):
    """The program has DWARF alone, and the adapter never finds a caller."""
    monkeypatch.setenv("ADAPTER_VERSION", "2")
    monkeypatch.setenv("ADAPTER_TABLES", str(tables))
    run = check("-u", SCRIPTED, record("x86_64"))["scripted"]
    assert {finding["cause"] for finding in run["findings"]} == {cause}
