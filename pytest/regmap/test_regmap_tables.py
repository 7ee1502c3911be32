"""`regmap` on our own register tables, and on every small mistake that could be made in one."""

import itertools
import json
import re

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import BUILD, REPOSITORY, unwindiff

COLUMNS = ["name", "dwarf", "perf", "stub", "libunwind", "role"]
every_architecture = pytest.mark.parametrize("arch", ARCHITECTURES)


def own_rows(arch):
    text = (REPOSITORY / "arch" / arch / "registers.def").read_text()
    return [dict(zip(COLUMNS, re.split(r",\s*", row))) for row in re.findall(r"^REG\((.*)\)", text, re.M)]


def write_table(path, rows):
    path.write_text("".join(f"REG({', '.join(row.values())})\n" for row in rows))
    return path


def faults_of(arch, tables, folder):
    """The faults of each table, from one run."""
    options = [f"--table={write_table(folder / f'{i}', rows).name}" for i, rows in enumerate(tables)]
    result = unwindiff("regmap", arch, "--json", "-", *options, status=1, cwd=folder)
    reviews = json.loads(result.stdout)["tables"]
    assert len(reviews) == len(tables)
    return [review["faults"] for review in reviews]


def changed(rows, column, values):
    return [{**row, column: values.get(row["name"], row[column])} for row in rows]


def has_libunwind(arch):
    return (BUILD / "share" / "unwindiff" / "libunwind" / arch).is_dir()


@every_architecture
def test_every_swap_of_two_numbers_is_caught_and_names_both_registers(arch, tmp_path):
    rows = own_rows(arch)
    columns = ["dwarf", "perf", "stub"] + ["libunwind"] * has_libunwind(arch)
    swaps = list(itertools.product(columns, itertools.combinations(rows, 2)))
    tables = [changed(rows, column, {a["name"]: b[column], b["name"]: a[column]}) for column, (a, b) in swaps]

    for (column, (a, b)), faults in zip(swaps, faults_of(arch, tables, tmp_path)):
        assert {(fault["register"], fault["column"]) for fault in faults} == {
            (a["name"], column),
            (b["name"], column),
        }
        mend = f"{a[column]} should be {a['name']}, but holds {b['name']}'s value"
        mirror = f"{b[column]} should be {b['name']}, but holds {a['name']}'s value"
        assert any(mend in fault["message"] or mirror in fault["message"] for fault in faults)


@every_architecture
def test_every_wrong_role_is_caught_with_its_mend(arch, tmp_path):
    rows = own_rows(arch)
    roles = ["SCRATCH", "CALLEE_SAVED", "FRAME_POINTER", "LINK", "STACK_POINTER", "PROGRAM_COUNTER"]
    flips = [(row, role) for row in rows for role in roles if role != row["role"]]
    tables = [changed(rows, "role", {row["name"]: role}) for row, role in flips]

    for (row, role), (fault,) in zip(flips, faults_of(arch, tables, tmp_path)):
        assert (fault["register"], fault["column"]) == (row["name"], "role")
        assert re.fullmatch(f"{row['name']} is marked {role}, .*; mark it {row['role']}", fault["message"])


@every_architecture
def test_every_row_that_is_left_out_is_missed(arch, tmp_path):
    rows = own_rows(arch)
    tables = [[row for row in rows if row is not left_out] for left_out in rows]

    for row, (fault,) in zip(rows, faults_of(arch, tables, tmp_path)):
        assert fault["message"].startswith(f"{row['name']} is missing")


def test_a_fault_is_printed_with_its_line_its_mend_and_its_sources(tmp_path):
    table = write_table(tmp_path / "t.def", changed(own_rows("x86_64"), "dwarf", {"rbx": "2", "rcx": "3"}))

    output = unwindiff("regmap", "amd64", "--table", table, status=1).stdout

    assert (
        f"{table}:3: DWARF 3 should be rbx, but holds rcx's value; "
        "swap the two, since rcx is DWARF 2 (the assembler, libdw)\n"
    ) in output
    assert re.search(r"^rcx +3! +2 ", output, re.M)


def test_a_register_that_does_not_exist_is_a_fault(tmp_path):
    (faults,) = faults_of("i386", [changed(own_rows("i386"), "name", {"ebx": "exb"})], tmp_path)

    assert [fault["message"] for fault in faults] == [
        "perf samples no register exb on i386",
        "ebx is missing; map perf 1 to DWARF 3",
    ]


def test_a_line_that_is_no_row_is_named(tmp_path):
    table = tmp_path / "t.def"
    table.write_text("/* two\n lines */\nREG(eax, 0, 0, 0, 0, SCRATCH)\nREG(ecx, 1, 2, 1, SCRATCH)\n")

    assert f"{table}: line 4 is not REG(" in unwindiff("regmap", "i386", "--table", table, status=2).stderr


@pytest.mark.parametrize(
    "arguments, settings, complaint",
    [
        ([], {}, "regmap takes one architecture"),
        (["vax"], {}, "unknown architecture vax; choose from aarch64, arm, i386"),
        (["i386", "--map", "x", "-u", "libdw"], {}, "no unwinder uses a table"),
        (["i386"], {"UNWINDIFF_QEMU": "/absent"}, "UNWINDIFF_QEMU is set, but /absent is not a program"),
        (["i386"], {"UNWINDIFF_QEMU": "/bin/false"}, "/bin/false did not open its GDB stub"),
        (["i386"], {"UNWINDIFF_GDB": "/bin/true"}, "GDB shows no target description"),
        (["aarch64"], {"PATH": "/absent"}, "aarch64-linux-gnu-gcc is not installed"),
    ],
)
def test_bad_usage_and_set_up_are_explained_and_leave_nothing(arguments, settings, complaint, tmp_path):
    result = unwindiff("regmap", *arguments, status=2, env={**settings, "TMPDIR": str(tmp_path)})

    assert complaint in result.stderr
    assert not list(tmp_path.iterdir())
