"""`-u perf` is judged on what perf found, and never on our misreading of what it printed."""

import json
import shutil

import pytest

from driver.command import unwindiff
from perf.binaries import BIAS, PAGE, X86_64, Binary
from perf.builder import EVENT, Recording, words
from perf.reading import completeness
from perf.real import stand_in


def printing(folder, *samples):
    """A perf that prints these lines for the samples at the times 2, 3 and so on."""
    blocks = [
        f"7 0.{time:09}: \n" + "".join(f"\t{line}\n" for line in lines)
        for time, lines in enumerate(samples, 2)
    ]
    (folder / "printed").write_text("\n".join(blocks) + "\n")
    return stand_in(folder, f"cat {folder}/printed")


def pcs(folder, records, *samples):
    path = Recording(records).save(folder)
    output = unwindiff(
        "unwind", "-u", "perf", "--format", "jsonl", path, env=printing(folder, *samples)
    ).stdout
    return [[int(frame["pc"], 16) for frame in json.loads(line)["frames"]] for line in output.splitlines()]


@pytest.mark.parametrize("symbol", ["", "f+0x10 ", "call<void (int)> (/x) ", "[unknown] "])
def test_symbols_and_brackets_in_a_line_are_no_obstacle(symbol, tmp_path):
    name = "/a (b)/lib (deleted)"
    records = [EVENT.mapping(1, 0x7000, PAGE, name), EVENT.sample(2, 0x7010, words(0x7024))]
    assert pcs(tmp_path, records, [f"10 {symbol}({name})", f"23 {symbol}({name})"]) == [[0x7010, 0x7024]]


@pytest.mark.parametrize(
    "text", ["7 0.000000002: \\n\\tno frame at all\\n\\n", "no frame at all\\n"], ids=["frame", "heading"]
)
def test_a_line_that_cannot_be_read_is_our_error(text, tmp_path):
    path = Recording([EVENT.sample(2)]).save(tmp_path)
    result = unwindiff("check", "-u", "perf", path, env=stand_in(tmp_path, f"printf '{text}'"), status=2)
    assert "cannot read" in result.stderr and "no frame at all" in result.stderr and result.stdout == ""


def test_an_offset_in_a_file_that_is_mapped_twice_is_where_the_sample_has_it(plain_library, tmp_path):
    name, leaf, copy = str(plain_library.path), plain_library.address("leaf"), 0x10000
    stacks = [
        [first + leaf, *(bias + leaf + 1 for bias in rest)]
        for first, *rest in ([BIAS, copy, BIAS], [copy, BIAS, BIAS, copy])
    ]
    records = [plain_library.load(1), EVENT.mapping(1, copy + (leaf & -PAGE), PAGE, name, leaf & -PAGE)]
    records += [EVENT.sample(time, pc, words(0, *callers)) for time, (pc, *callers) in enumerate(stacks, 2)]
    assert pcs(tmp_path, records, *([f"{leaf:x} ({name})"] * len(stack) for stack in stacks)) == stacks


@pytest.mark.parametrize("shared", [False, True], ids=["library", "jit"])
def test_an_offset_in_a_memfd_is_not_taken_for_an_address(shared, tmp_path):
    name = "/memfd:code (deleted)"
    records = [
        EVENT.mapping(1, 0x70000, PAGE, name, 0x3000, shared=shared),
        EVENT.sample(2, 0x70010, words(0x70024)),
    ]
    assert pcs(tmp_path, records, [f"3010 ({name})", f"3023 ({name})"]) == [[0x70010, 0x70024]]
    causes = completeness("-u", "builtin-strict", tmp_path / "perf.data")["causes"]
    assert causes == {"jit" if shared else "missing-module": 100}


@pytest.mark.parametrize("lowered", [0, 1])
def test_a_caller_that_the_cfi_calls_a_signal_frame_may_be_printed_either_way(lowered, tmp_path):
    """OCaml marks its stack switches so. perf takes one off if it fails to unwind that frame."""
    source = tmp_path / "switch.s"
    source.write_text(
        "switch: .cfi_startproc; .cfi_signal_frame; .fill 16, 1, 0x90; .cfi_endproc\nleaf: ret\n"
    )
    binary = Binary(X86_64.compile(source, tmp_path / "lib.so", "-shared", "-nostdlib", "-Wa,--noexecstack"))
    leaf, caller = binary.address("leaf"), binary.address("switch") + 8
    records = [binary.load(1), EVENT.sample(2, BIAS + leaf, words(BIAS + caller))]
    lines = [f"{number:x} ({binary.path})" for number in (leaf, caller - lowered)]
    assert pcs(tmp_path, records, lines) == [[BIAS + leaf, BIAS + caller]]


def test_perf_is_not_blamed_for_a_file_that_only_we_can_find(plain_library, tmp_path):
    leaf = BIAS + plain_library.address("leaf")
    records = [plain_library.load(1, name="/lib/libplain.so"), EVENT.sample(2, leaf, words(leaf + 1))]
    arguments = "-u", "perf", "--symfs", tmp_path, Recording(records).save(tmp_path)
    env = printing(tmp_path, [f"{leaf:x} (/lib/libplain.so)"])

    shutil.copy(plain_library.path, tmp_path)
    assert completeness(*arguments, env=env)["causes"] == {"unasked": 100}
    (tmp_path / "lib").mkdir()
    shutil.copy(plain_library.path, tmp_path / "lib")
    assert completeness(*arguments, env=env)["causes"] == {"unwinder": 100}


@pytest.mark.parametrize("stack, cause", [(b"", "unasked"), (words(0), "unwinder")])
def test_perf_may_decline_only_a_sample_without_a_stack(stack, cause, plain_library, tmp_path):
    path = Recording(
        [plain_library.load(1), EVENT.sample(2, BIAS + plain_library.address("leaf"), stack)]
    ).save(tmp_path)
    assert completeness("-u", "perf", path, env=printing(tmp_path, []))["causes"] == {cause: 100}
