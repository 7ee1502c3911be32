"""Where probe finds its tables, and what it says when it has no answer."""

import random
import re
import subprocess

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import unwindiff
from probe.subject import SOURCE, build, place, probe

X86_64 = ARCHITECTURES["x86_64"]
WALK = place("walk-recursion")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(X86_64, "gcc", tmp_path_factory.mktemp("probe") / "app", "-O2")


def fetches(program, where=WALK, *variables):
    points = probe(program, where, *(variables or ["lw.weight", "lw.high", "p->next", "a[2]"]))
    return [[(entry["fetch"], entry["type"]) for entry in point["variables"]] for point in points]


@pytest.mark.parametrize("arch", ARCHITECTURES.values(), ids=str)
def test_a_local_without_frame_pointers_is_placed_from_sp_by_either_table(tmp_path, arch):
    eh_frame = build(arch, "gcc", tmp_path / "eh", "-O2")
    debug_frame = build(
        arch, "gcc", tmp_path / "debug", "-O2", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"
    )
    subprocess.run([arch.tool("objcopy"), "-R", ".eh_frame", "-R", ".eh_frame_hdr", debug_frame], check=True)
    output = unwindiff("probe", eh_frame, WALK, "lw.weight").stdout
    sp = {"ppc64le": "r1", "s390x": "r15"}.get(str(arch), "sp")
    assert re.match(rf"p:probe_eh/walk_L\d+ \S+:0x[0-9a-f]+ weight=\+\d+\(%{sp}\):s32\n", output)
    assert fetches(debug_frame) == fetches(eh_frame)

    subprocess.run([arch.tool("objcopy"), "-R", ".debug_frame", debug_frame], check=True)
    assert "neither .eh_frame nor" in unwindiff("probe", debug_frame, WALK, "lw.weight", status=1).stderr


@pytest.mark.parametrize(
    "flags",
    ["-gdwarf-3", "-gdwarf-4", "-gdwarf64", "-gsplit-dwarf", "-gz", "-gdwarf-4 -fdebug-types-section"],
)
def test_the_spelling_of_the_dwarf_changes_nothing(tmp_path, program, flags):
    assert fetches(build(X86_64, "gcc", tmp_path / "app", "-O2", *flags.split())) == fetches(program)


def test_a_debug_link_is_followed(tmp_path, program):
    stripped, debug = tmp_path / "app", tmp_path / "app.debug"
    subprocess.run([X86_64.tool("objcopy"), "--only-keep-debug", program, debug], check=True)
    subprocess.run(
        [X86_64.tool("objcopy"), "-S", f"--add-gnu-debuglink={debug}", program, stripped], check=True
    )
    assert fetches(stripped) == fetches(program)
    debug.unlink()
    assert "build it with -g" in unwindiff("probe", stripped, "walk", "p", status=2).stderr


def test_each_inlined_copy_has_its_own_locations(program):
    points = probe(program, "scaled", "factor")
    assert [point["inlined"] for point in points] == [True, True]
    assert sorted(point["variables"][0]["fetch"][0] for point in points) == ["%", "\\"]


def test_constants_arrays_and_names(program):
    line = unwindiff("probe", program, WALK, "fixed", "a", "a[0]", "cell=grid[1][2]:x").stdout
    assert re.search(r" fixed=\\-42:s32 a=(\+\d+\(%sp\)):s32\[4\] a_2=\1:s32 cell=\S+:x16\n", line)
    assert re.search(r" depth=%di:s32 p=%si:x64\n", unwindiff("probe", program, "walk", "$params").stdout)


def test_an_offset_follows_the_cfa_through_the_prologue(tmp_path):
    """By the ABI, the CFA is 8 above SP at the entry, and 16 above once the frame pointer is pushed."""
    program = build(X86_64, "gcc", tmp_path / "app", "-O0", "-fcf-protection=none")
    before, after = (fetches(program, f"walk+{offset}", "lw.weight")[0][0][0] for offset in (0, 1))
    assert int(after.removesuffix("(%sp)")) == int(before.removesuffix("(%sp)")) + 8


@pytest.mark.parametrize(
    "where, variable, status, words",
    [
        (place("forgetful-call"), "unused", 1, "unused is optimised out"),
        (place("forgetful-return"), "passed", 1, "passed is optimised out"),
        (place("forgetful-start"), "successor", 1, "successor is not expressible"),
        (WALK, "lw", 1, "lw is not expressible"),
        (WALK, "nothing", 2, "nothing is unknown: no variable has that name (in scope: depth, p, lw"),
        ("walk", "inner", 2, "inner is unknown: it belongs to a block"),
        (WALK, "lw.height", 2, "load has no member height"),
        (WALK, "p.next", 2, "write ->next"),
        (WALK, "lw->weight", 2, "write .weight"),
        (WALK, "a[4]", 2, "the array has 4 elements"),
        (WALK, "depth[0]", 2, "neither an array nor a pointer"),
        (WALK, "depth:string", 2, "a string is an array of characters"),
        (WALK, "a[", 2, "cannot read 'a['"),
        (WALK, "a:s7", 2, "cannot read 'a:s7'"),
        ("run", "p", 2, "the function 'run' is unknown"),
        ("walk:500", "p", 2, "the nearest with code is walk:"),
        ("walk:x", "p", 2, "LINE must be a whole number"),
        ("walk+100000", "p", 2, "outside the function"),
    ],
)
def test_a_message_says_why_there_is_no_answer(program, where, variable, status, words):
    result = unwindiff("probe", program, where, variable, status=status)
    assert words in result.stderr
    assert result.stdout == ""


def test_the_other_variables_are_still_printed(program):
    result = unwindiff("probe", program, "forgetful", "unused", "passed", status=1)
    assert result.stdout.endswith(" passed=%di:s32\n")


def test_cxx_names_references_and_base_classes(tmp_path):
    source = tmp_path / "shapes.cc"
    source.write_text(
        "namespace n { struct A { long a; }; struct B { int b; };\n"
        "struct C : A, B { int c; int sum(const C &other); };\n"
        "int C::sum(const C &other) { return b + other.c; } }\n"
    )
    library = X86_64.compile(source, tmp_path / "libshapes.so", "-g", "-shared", "-fPIC")
    for name in ("sum", "n::C::sum", "_ZN1n1C3sumERKS0_"):
        assert fetches(library, name, "this->b", "other.c") == [[("+8(%di)", "s32"), ("+12(%si)", "s32")]]


def test_files_that_are_not_linked_programs_are_refused(tmp_path, program):
    for path, words in [
        (tmp_path / "absent", "No such file"),
        (tmp_path, "is not a file"),
        (SOURCE, "as an ELF file"),
        (f"{program}.o", "link it first"),
    ]:
        assert words in unwindiff("probe", path, "walk", "p", status=2).stderr


def test_damaged_dwarf_never_crashes(tmp_path, program):
    whole = program.read_bytes()
    listing = subprocess.run([X86_64.tool("objdump"), "-h", program], capture_output=True, text=True).stdout
    sections = re.findall(r"\.debug_(?:info|loclists|abbrev) +(\w+) +\w+ +\w+ +(\w+)", listing)
    generator = random.Random(1)
    for _ in range(60):
        damaged = bytearray(whole)
        size, offset = (int(number, 16) for number in generator.choice(sections))
        for _ in range(4):
            damaged[offset + generator.randrange(size)] = generator.randrange(256)
        (tmp_path / "app").write_bytes(damaged)
        result = unwindiff("probe", tmp_path / "app", WALK, "$vars", "p->next->value", "lw.half", status=None)
        assert result.returncode in (0, 1, 2), result.stderr
