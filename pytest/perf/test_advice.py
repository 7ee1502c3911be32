"""Why stacks are broken, and that following the advice mends them."""

import os
import subprocess

import pytest

from driver.command import check, unwindiff
from perf.binaries import BIAS, HERE, X86_64, Binary
from perf.builder import CONTEXT_KERNEL, EVENT, Recording, words
from perf.reading import completeness
from perf.real import DWARF, record_whole, stand_in

ROUNDS = 3000
USER_CLOCK = ("-e", "cpu-clock:u")
CHAINS = ("--call-graph", "fp")
KEEPS_FRAME_POINTERS = "would get further by the frame pointers"


def build(output, *flags):
    return X86_64.compile(HERE / "elsewhere.c", output, "-fno-ipa-sra", "-fno-ipa-cp", *flags)


def share_under(function, path, *options):
    lines = unwindiff("unwind", "--format", "folded", *options, path).stdout.splitlines()
    weights = [(f";{function};" in line, int(line.split()[-1])) for line in lines]
    return sum(weight for is_under, weight in weights if is_under) / sum(weight for _, weight in weights)


@pytest.mark.parametrize(
    "mode, cause, phrase",
    [("stack", "other-stack", "its own stacks"), ("deep", "dump-limit", "largest dump")],
)
def test_where_no_dump_is_large_enough_frame_pointers_are_advised_and_help(
    mode, cause, phrase, workload, tmp_path
):
    plain, framed = build(tmp_path / "plain"), build(tmp_path / "framed", "-fno-omit-frame-pointer")

    found = completeness("-u", "builtin", record_whole(tmp_path, (*USER_CLOCK, *DWARF), plain, ROUNDS, mode))
    assert (
        found["causes"][cause] > 80
        and phrase in found["advice"]
        and "build with frame pointers" in found["advice"]
    )
    assert "dwarf," not in found["advice"] and KEEPS_FRAME_POINTERS not in found["advice"]

    path = record_whole(tmp_path, (*USER_CLOCK, *DWARF), framed, ROUNDS, mode)
    assert (
        KEEPS_FRAME_POINTERS in completeness("-u", "builtin", path)["advice"]
        and share_under("main", path) < 0.2
    )
    assert share_under("main", record_whole(tmp_path, (*USER_CLOCK, *CHAINS), framed, ROUNDS, mode)) > 0.8


def test_the_alternate_signal_stack_is_another_stack(workload, tmp_path):
    path = record_whole(tmp_path, (*USER_CLOCK, *DWARF), build(tmp_path / "program"), ROUNDS, "signal")
    for unwinder in ("builtin", "libdw"):
        found = completeness("-u", unwinder, path)
        assert found["causes"]["other-stack"] > 80 and "dwarf," not in found["advice"]


def test_frame_pointers_are_advised_through_cgo_and_help(workload, tmp_path):
    program = tmp_path / "program"
    env = {**os.environ, "CGO_ENABLED": "1", "GOCACHE": str(tmp_path / "cache"), "GOFLAGS": "-buildvcs=false"}
    subprocess.run(["go", "build", "-o", program, HERE / "through_cgo.go"], env=env, check=True)

    path = record_whole(tmp_path, (*USER_CLOCK, *DWARF), program)
    advice = completeness("-u", "builtin", path)["advice"]
    assert "cgo" in advice and "`--call-graph fp`" in advice and share_under("main.work", path) < 0.2
    assert share_under("main.work", record_whole(tmp_path, (*USER_CLOCK, *CHAINS), program)) > 0.8


def test_a_library_in_a_memfd_is_missing_until_its_build_id_is_recorded(workload, tmp_path):
    program, plugin = build(tmp_path / "program"), build(tmp_path / "any-name.so", "-shared", "-fPIC")

    path = record_whole(tmp_path, (*USER_CLOCK, *DWARF), program, ROUNDS, plugin)
    found = completeness("-u", "builtin", path)
    assert found["causes"]["missing-module"] > 80 and "--buildid-mmap" in found["advice"]
    assert "wrong-frame" not in check("-u", "perf", "--ask-gdb", "all", path)["perf"]["outcomes"]

    path = record_whole(tmp_path, (*USER_CLOCK, *DWARF, "--buildid-mmap"), program, ROUNDS, plugin)
    assert completeness("-u", "builtin", "--symfs", tmp_path, path)["complete"] > 80


@pytest.mark.parametrize(
    "name, kind, causes",
    [
        ("jitted-7-1.so", "-shared", {"jit": 100}),
        ("lib.so", "-shared", {"no-cfi": 100}),
        ("program", "-static-pie", {}),
    ],
)
def test_only_a_programs_entry_point_is_a_root(name, kind, causes, tmp_path):
    """`perf inject --jit` makes a file for each function, with that function as its entry point."""
    source = tmp_path / "entry.s"
    source.write_text(".globl _start\n_start: call *%rdi; ret\n")
    binary = Binary(
        X86_64.compile(source, tmp_path / name, kind, "-nostdlib", "-Wl,-e,_start", "-Wa,--noexecstack")
    )
    path = Recording([binary.load(1), EVENT.sample(2, BIAS + binary.address("_start"), words(0))]).save(
        tmp_path
    )
    assert completeness("-u", "builtin-strict", path)["causes"] == causes


def test_samples_outside_any_mapping_get_no_advice_about_a_module(plain_library, tmp_path):
    records = [
        EVENT.sample(1, 0x9000, words(0), chain=[CONTEXT_KERNEL, 2**63]),
        EVENT.command(2, "app", execs=True),
        EVENT.sample(3, 0x9000, chain=[CONTEXT_KERNEL, 2**63]),
        plain_library.load(4),
        EVENT.sample(5, 0x9000, chain=[CONTEXT_KERNEL, 2**63]),
        EVENT.sample(6, 0x9000, words(0)),
    ]
    found = completeness("-u", "builtin", Recording(records).save(tmp_path))
    assert found["causes"] == {"before-exec": 75, "no-mapping": 25}
    assert "before their program was loaded" in found["advice"] and "[none]" not in found["advice"]


def test_frames_of_garbage_are_put_down_to_the_last_that_is_code(plain_library, tmp_path):
    leaf = BIAS + plain_library.address("leaf")
    path = Recording([plain_library.load(1), EVENT.sample(2, leaf, words(0x11, 0x21))]).save(tmp_path)
    lines = (
        f"7 0.000000002: \\n\\t{leaf:x} ({plain_library.path})\\n\\t10 ([unknown])\\n\\t20 ([unknown])\\n\\n"
    )
    found = completeness("-u", "perf", path, env=stand_in(tmp_path, f"printf '{lines}'"))
    assert found["modules"] == [{"module": "libplain.so", "cause": "unknown", "share": 100}]
