"""`unwind --inline --lines`, against addr2line."""

import re
import shutil
import subprocess

import pytest

from driver.command import unwind, unwindiff
from perf.binaries import BIAS, X86_64, Binary
from perf.builder import EVENT, Recording, words
from perf.inlines import addr2line, build_inlined, places_in
from perf.real import CLOCK, DWARF, record_whole

BOTH = ("--inline", "--lines")
# GNU's misreads parts of DWARF 5, and calls an inlined function without a mangled name by its host's symbol.
LLVM = "llvm-addr2line"

SOURCE = """volatile int sink;
static inline __attribute__((always_inline)) void inner(void) { __asm__("in_inner: nop"); }
static inline __attribute__((always_inline)) void middle(void) {
    inner();
}
void outer(void) {
    middle();
    __asm__("in_outer: nop");
}
"""


def at_every_instruction(binary, folder):
    listing = binary.run("objdump", "-d", "-j", ".text", "--no-show-raw-insn")
    # Padding belongs to no function.
    addresses = re.findall(r"^ +(\w+):\t(?!.*nop|int3|xchg +%ax,%ax)", listing, re.MULTILINE)
    return Recording([binary.load(1), *(EVENT.sample(2, BIAS + int(pc, 16)) for pc in addresses)]).save(
        folder
    )


def assert_same_as(tool, recording, program, described=None, least_inlined=20):
    ours = places_in(unwind(recording, "builtin", *BOTH), program)
    assert ours == addr2line(described or program, ours, tool)
    assert sum(len(places) > 1 for places in ours.values()) >= least_inlined


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_inlined(tmp_path_factory.mktemp("inlined") / "program", "g++")


@pytest.mark.parametrize(
    "build", ["g++ -gdwarf-4", "g++ -gdwarf-5", "g++ -flto", "g++ -gsplit-dwarf", "clang++ -gdwarf-5"]
)
def test_every_instruction_has_the_functions_and_lines_of_addr2line(build, tmp_path):
    binary = Binary(build_inlined(tmp_path / "program", *build.split()))
    assert_same_as(LLVM, at_every_instruction(binary, tmp_path), binary.path)


@pytest.mark.parametrize("build", ["clang++ -gdwarf-4", "rustc"])
def test_a_real_recording_has_the_functions_and_lines_of_addr2line(build, workload, tmp_path):
    built = build_inlined(tmp_path / "program", *build.split())
    assert_same_as("addr2line", record_whole(tmp_path, (*CLOCK, *DWARF), built, 20000), built)


def test_a_compressed_debug_file_serves_as_well(program, tmp_path):
    debug, stripped = (Binary(shutil.copy(program, tmp_path / name)) for name in ("program.debug", "program"))
    debug.run("objcopy", "--only-keep-debug", "--compress-debug-sections=zlib")
    stripped.run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug.path}")
    assert_same_as(LLVM, at_every_instruction(stripped, tmp_path), stripped.path, program)


def test_dwarf_that_dwz_has_shared_is_read_from_the_same_build_alone(program, tmp_path):
    one, other = (shutil.copy(program, tmp_path / name) for name in ("one", "other"))
    subprocess.run(["dwz", "--multifile", tmp_path / "shared.debug", one, other], check=True)
    path = at_every_instruction(Binary(one), tmp_path)
    assert_same_as(LLVM, path, one, program)

    shutil.copy(program, tmp_path / "shared.debug")
    result = unwindiff("unwind", *BOTH, path)
    assert (
        "shared.debug, which is missing or another build" in result.stderr
        and "(inlined)" not in result.stdout
    )


def test_damaged_dwarf_costs_no_physical_frame(program, tmp_path):
    data = bytearray(program.read_bytes())
    sections = re.findall(r" \.debug_\w+ +PROGBITS +\w+ (\w+) (\w+)", Binary(program).run("readelf", "-SW"))
    copy = Binary(shutil.copy(program, tmp_path / "program"))
    path = at_every_instruction(copy, tmp_path)
    symbols = [line["frames"][0]["symbol"] for line in unwind(path)]
    assert len(sections) > 4
    for start, size in ((int(offset, 16), int(size, 16)) for offset, size in sections):
        damaged = data.copy()
        damaged[start + 40 : start + size : 37] = b"\xf3" * len(range(start + 40, start + size, 37))
        copy.path.write_bytes(damaged)
        assert [line["frames"][0]["symbol"] for line in unwind(path, "builtin", *BOTH)] == symbols


def build_library(folder, source, *flags):
    (folder / "small.c").write_text(source)
    return Binary(
        X86_64.compile(folder / "small.c", folder / "lib.so", "-shared", "-fPIC", "-nostdlib", *flags)
    )


def two_frames(folder, *flags):
    """The instruction in inner(), as the innermost frame and as the call that a return address follows."""
    binary = build_library(folder, SOURCE, *flags)
    inner, outer = (BIAS + binary.address(name) for name in ("in_inner", "in_outer"))
    assert outer == inner + 1
    return Recording([binary.load(1), EVENT.sample(2, inner, words(outer))]).save(folder)


def test_each_format_shows_inlined_functions_and_lines(tmp_path):
    path = two_frames(tmp_path, "-g")

    def printed(form, *options):
        return unwindiff("unwind", "--format", form, *options, path).stdout

    assert printed("folded") == ":7;outer;outer 1\n"
    assert printed("folded", "--inline") == ":7" + 2 * ";outer;middle;inner" + " 1\n"
    assert printed("folded", "--lines") == ":7" + 2 * ";outer (small.c:7)" + " 1\n"
    assert (
        printed("folded", *BOTH)
        == ":7" + 2 * ";outer (small.c:7);middle (small.c:4);inner (small.c:2)" + " 1\n"
    )
    assert "100.00%     inner (small.c:2) (inlined)\n" in printed("tree", *BOTH)
    assert "100.00%   100.00%  lib.so  inner (inlined)\n" in printed("flat", "--inline")
    assert [line.split(None, line[0] == "\t")[-1] for line in printed("text", *BOTH).splitlines()[1:7]] == [
        *("inner (inlined)", f"{tmp_path}/small.c:2", "middle (inlined)", f"{tmp_path}/small.c:4"),
        *(f"outer+0x0 ({tmp_path}/lib.so)", f"{tmp_path}/small.c:7"),
    ]
    frames = unwind(path, "builtin", "--inline")[0]["frames"]
    assert [frame.pop("inlined") for frame in frames] == 2 * [[{"symbol": "inner"}, {"symbol": "middle"}]]
    assert frames == unwind(path)[0]["frames"]


@pytest.mark.parametrize(
    "flag, problem", [("-g0", "no debug information"), ("-gsplit-dwarf", "a .dwo file is missing")]
)
def test_a_file_without_its_dwarf_is_named(flag, problem, tmp_path):
    path = two_frames(tmp_path, "-g", flag)
    for unit in tmp_path.glob("*.dwo"):
        unit.unlink()
    result = unwindiff("unwind", "--format", "folded", "--inline", path)
    assert result.stdout == ":7;outer;outer 1\n" and f"lib.so: {problem}" in result.stderr


def test_the_lines_of_a_dropped_function_are_given_to_no_other(tmp_path):
    """The linker leaves its lines at address 0, from where they reach past the start of the code."""
    dropped = (
        '__attribute__((visibility("hidden"))) void dropped(void) {\n'
        + 2000 * '__asm__("nop; nop; nop");\n'
        + "}\n"
    )
    kept = "void kept(void) {\n" + 2 * '__asm__(".fill 2000, 1, 0x90");\n' + "}\n"
    binary = build_library(tmp_path, kept + dropped, "-g", "-ffunction-sections", "-Wl,--gc-sections")
    samples = [EVENT.sample(2, BIAS + binary.address("kept") + offset) for offset in (100, 3900)]
    lines = unwind(Recording([binary.load(1), *samples]).save(tmp_path), "builtin", "--lines")
    assert binary.address("kept") + 100 < 6000 and [line["frames"][0]["line"] for line in lines] == [None, 3]
