"""`regmap --map`: other people's perf-to-DWARF maps, as they type them."""

import itertools
import json

import pytest

from driver.command import unwindiff

# (name, perf, DWARF), from the kernel's asm/perf_regs.h and the x86-64 psABI's DWARF register numbers.
X86_64 = [
    *[("rax", 0, 0), ("rbx", 1, 3), ("rcx", 2, 2), ("rdx", 3, 1), ("rsi", 4, 4), ("rdi", 5, 5)],
    *[("rbp", 6, 6), ("rsp", 7, 7), ("rip", 8, 16)],
    *[(f"r{number}", number + 8, number) for number in range(8, 16)],
]

# Each form is a header and the pattern of a row.
FORMS = {
    "numbers": ("", "{perf} {dwarf}\n"),
    "names": ("", "{name} {dwarf}\n"),
    "kernel-names": ("", "PERF_REG_X86_{kernel}\t{dwarf}\n"),
    "short-kernel-names": ("perf reg\tDWARF number\n", "{kernel}\t\t{dwarf}\n"),
    "name-first": ("", "%{name} {perf} {dwarf}\n"),
    "name-last": ("", "{perf}, {dwarf}, {name},\n"),
    "dwarf-by-name": ("", "{perf} -> {name}\n"),
    "hexadecimal": ("", "0x{perf:02X} => {dwarf:#x}\n"),
    "spreadsheet": ('\ufeff"Name","Perf","DWARF"\r\n,,\r\n', '"{name}","{perf}","{dwarf}"\r\n'),
    "semicolons": ("Our x86-64 map, version 2\n\nperf;dwarf\n", "{perf};{dwarf}\n"),
    "old-mac": ("perf dwarf\r", "{perf}\u00a0{dwarf}\r"),
    "reversed": ("DWARF PERF\n", "{dwarf} {perf}\n"),
    "reversed-with-name": ("register,dwarf,perf\n", "{name},{dwarf},{perf}\n"),
    "reversed-in-words": ("dwarf number perf number\n", "{dwarf} {perf}\n"),
    "commented-header": ("# dwarf perf\n", "{dwarf} {perf}\n"),
    "prose": ("DWARF numbers for perf registers\n# DWARF numbers, perf order\n", "{perf} {dwarf}\n"),
    "data-frame": ("\tperf\t\tdwarf\n", "7\t{perf}.0\t\t{dwarf}.0\n"),
    "short-title": ("x86-64 map v2\n", "{perf} {dwarf}\n"),
    "name-and-dwarf": ("reg dwarf\n", "{name} {dwarf}\n"),
    "more-columns": ("perf,size,dwarf,notes\n", "{perf},8,{dwarf},the register {name}\n"),
    "empty-cells": ("notes,perf,size,dwarf\n", ",{perf},,{dwarf}\n"),
    "comments": ("# from perf to DWARF\n/* 1 2\n3 4 */\n", "  {perf}  {dwarf}  // {name} # 1\n\n"),
    "markdown": ("| perf | DWARF |\n|---|--:|\n", "| `{kernel}` | {dwarf} |\n"),
    "c-array": ("", "    [PERF_REG_X86_{kernel}] = {dwarf}, /* {name} */\n"),
}


def spell(rows, form="numbers"):
    header, pattern = FORMS[form]
    return header + "".join(
        pattern.format(name=name, perf=perf, dwarf=dwarf, kernel=(name if perf > 8 else name[1:]).upper())
        for name, perf, dwarf in rows
    )


def swapped(rows, first, second):
    dwarf = {name: number for name, _, number in rows}
    dwarf[first], dwarf[second] = dwarf[second], dwarf[first]
    return [(name, perf, dwarf[name]) for name, perf, _ in rows]


def review(folder, texts, status, arch="x86_64"):
    for i, text in enumerate(texts):
        (folder / str(i)).write_bytes(text.encode())
    options = [f"--map={i}" for i in range(len(texts))]
    # A map is checked without running anything.
    settings = {"UNWINDIFF_QEMU": "/absent", "UNWINDIFF_GDB": "/absent"}
    result = unwindiff("regmap", arch, "--json", "-", *options, status=status, cwd=folder, env=settings)
    return json.loads(result.stdout)["tables"]


def entries(table):
    return [(row["name"], row["perf"]["value"], row["dwarf"]["value"]) for row in table["registers"]]


def messages(table):
    return [fault["message"] for fault in table["faults"]]


def test_every_form_of_a_right_map_is_read_alike(tmp_path):
    tables = review(tmp_path, [spell(X86_64, form) for form in FORMS], status=None)

    assert {form: (entries(table), table["faults"]) for form, table in zip(FORMS, tables)} == {
        form: (X86_64, []) for form in FORMS
    }


def test_every_swap_names_both_registers(tmp_path):
    pairs = list(itertools.combinations([name for name, _, _ in X86_64], 2))

    tables = review(tmp_path, [spell(swapped(X86_64, *pair)) for pair in pairs], status=1)

    assert [tuple(fault["register"] for fault in table["faults"]) for table in tables] == pairs


def test_a_swap_is_printed_with_its_lines(tmp_path):
    path = tmp_path / "map.csv"
    path.write_text(spell(swapped(X86_64, "rbx", "rcx"), "reversed"))

    output = unwindiff("regmap", "x86_64", "--map", path, status=1).stdout

    assert f"{path}:4: DWARF 3 should be rbx, but holds rcx's value; swap the two" in output
    assert output.endswith(f"{path}: 2 faults\n")


@pytest.mark.parametrize(
    "text, expected",
    [
        (spell(X86_64[1:]), ["rax is missing; map perf 0 to DWARF 0"]),
        (spell(X86_64[1:]) + "0 -1\n", ["rax is missing; map perf 0 to DWARF 0"]),
        (spell(X86_64) + "0 99\n", ["DWARF 99 is not rax; give rax DWARF 0 (the assembler, libdw)"]),
        (spell(X86_64) + "31 5\n", ["perf samples no register 31 on x86_64"]),
        (spell(X86_64) + "FLAGS 49\nCS 51\nSS none\n", []),
        (
            spell(X86_64) + "flags 50\n",
            ["DWARF 50 should be es, but holds rflags's value; give rflags DWARF 49"],
        ),
        (spell(X86_64) + "rbx 2 3\n", ["perf 2 should be rcx, but holds rbx's value; give rbx perf 1"]),
    ],
    ids=["left-out", "none", "second-entry", "no-register", "more-registers", "flags", "name-and-number"],
)
def test_other_mistakes(text, expected, tmp_path):
    (table,) = review(tmp_path, [text], status=1 if expected else 0)

    assert len(messages(table)) == len(expected)
    assert all(message.startswith(start) for message, start in zip(messages(table), expected))


def test_a_number_that_no_source_knows_is_not_called_confirmed(tmp_path):
    general = "".join(f"x{number} {number}\n" for number in range(30)) + "LR 30\nsp 31\n"

    without_pc, with_pc, wrong = review(tmp_path, [general, general + "pc 32", general + "pc 30"], 1, "arm64")

    assert without_pc["faults"] == with_pc["faults"] == []
    assert with_pc["registers"][-1]["dwarf"] == {"value": 32, "status": "unconfirmed"}
    assert messages(wrong) == ["DWARF 30 should be x30, but holds pc's value"]


@pytest.mark.parametrize(
    "content, complaint",
    [
        (b"0 0\r\n1 3\r\nrxc 2\r\n", 'line 3: "rxc" is neither a perf number nor a register of x86_64'),
        (b"# map\n0 0\n1 3.5\n", 'line 3: "3.5" is neither a DWARF number'),
        (b"0 0\n1 99999999999999999999\n", "line 2: "),
        (b"0 0\n\n1\n", "line 3: expected a perf register and a DWARF number"),
        (b"0 0 0\n", "line 1: expected a perf register and a DWARF number"),
        (b"0 0\n\x1b[2J\xff 1\n", "line 2: "),
        (b"perf,dwarf\n", "maps no register"),
        (b"", "maps no register"),
        ("0 0\n".encode("utf-16"), "is not plain text; save it as ASCII or UTF-8"),
        (b"0 0\n" * 100_000, "is over 256 KiB"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_is_named(content, complaint, tmp_path):
    path = tmp_path / "map.txt"
    path.write_bytes(content)

    result = unwindiff("regmap", "x86_64", "--map", path, status=2)

    assert str(path) in result.stderr and complaint in result.stderr
    assert "\x1b" not in result.stderr and not result.stdout


def test_a_missing_map_is_named(tmp_path):
    assert (
        "cannot read absent: No such file" in unwindiff("regmap", "i386", "--map", "absent", status=2).stderr
    )


def test_a_map_from_dwarf_to_perf_fails_with_a_hint(tmp_path):
    path = tmp_path / "map.txt"
    path.write_text("".join(f"{dwarf} {perf}\n" for _, perf, dwarf in X86_64))

    assert (
        "right when read from DWARF to perf" in unwindiff("regmap", "x86_64", "--map", path, status=1).stderr
    )
