"""Each sample sees the modules of its own process at its own time, at their true addresses."""

import itertools
import shutil

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import unwind, unwindiff
from perf.binaries import BIAS, Binary, library
from perf.builder import CONTEXT_KERNEL, EVENT, ROUND, STACK_ADDRESS, Event, Recording, save
from perf.reading import TEST_PROGRAMS, dump, measure


def innermost(folder, *records):
    return [line["frames"][0] for line in unwind(Recording(records).save(folder))]


def modules_of(folder, *records):
    return [frame["module"] for frame in innermost(folder, *records)]


def code(time, name, start=0x1000, size=0x1000, **options):
    return EVENT.mapping(time, start, size, name, **options)


def test_a_forked_child_has_what_its_parent_had_then(tmp_path):
    records = [code(1, "/old"), EVENT.fork(2, 8, 8), code(3, "/new"), EVENT.sample(4, pid=8), EVENT.sample(5)]
    assert modules_of(tmp_path, *records) == ["/old", "/new"]


def test_threads_share_their_mappings_and_outlive_their_leader(tmp_path):
    others = [EVENT.fork(4, pid, pid) + EVENT.exit(4, pid, pid) for pid in range(100, 1100)]
    records = [EVENT.fork(1, 7, 9), code(2, "/shared"), EVENT.exit(3, 7, 7), *others, EVENT.sample(5, tid=9)]
    assert modules_of(tmp_path, *records) == ["/shared"]


def test_exec_forgets_every_mapping_but_a_new_name_does_not(tmp_path):
    records = [code(1, "/old"), EVENT.command(2, "renamed"), EVENT.sample(3)]
    records += [EVENT.command(4, "next", execs=True), EVENT.sample(5)]
    lines = unwind(Recording(records).save(tmp_path))
    assert [(line["comm"], line["frames"][0]["module"]) for line in lines] == [
        ("renamed", "/old"),
        ("next", None),
    ]


def test_a_sample_from_within_exec_is_still_in_the_old_program(tmp_path):
    records = [code(1, "/old"), EVENT.command(2, "next", execs=True), code(3, "/new", 0x5000)]
    in_kernel = [CONTEXT_KERNEL, 2**64 - 2**31]
    records += [
        EVENT.sample(time, pc, chain=in_kernel) for time, pc in [(4, 0x1000), (5, 0x5000), (6, 0x1000)]
    ]
    assert modules_of(tmp_path, *records) == ["/old", "/new", None]


def test_a_process_id_that_is_used_again_starts_afresh(tmp_path):
    records = [code(1, "/first", pid=8), EVENT.exit(2, 8, 8), EVENT.sample(3, pid=8)]
    assert modules_of(tmp_path, *records, EVENT.fork(4, 8, 8), EVENT.sample(5, pid=8)) == ["/first", None]


def test_mappings_apply_by_time_and_not_by_place_in_the_file(tmp_path):
    first_cpu = [code(1, "/a"), EVENT.sample(2), EVENT.sample(6), ROUND]
    second_cpu = [EVENT.sample(4), code(5, "/b"), ROUND]
    assert modules_of(tmp_path, *first_cpu, *second_cpu) == ["/a", "/a", "/b"]


def test_a_mapping_in_the_middle_of_another_leaves_both_ends(tmp_path):
    records = [EVENT.old_mapping(1, 0x1000, 0x3000, "/wide", 0x8000), code(2, "/narrow", 0x2000)]
    frames = innermost(tmp_path, *records, *(EVENT.sample(3, pc) for pc in (0x1FFF, 0x2000, 0x3000)))
    found = [(frame["module"], frame["offset"]) for frame in frames]
    assert found == [("/wide", "0x8fff"), ("/narrow", "0x0"), ("/wide", "0xa000")]


def test_caches_are_flushed_only_when_a_module_goes(plain_library):
    steps = [
        plain_library.load(1),
        plain_library.load(2),
        code(3, "//anon"),
        code(4, "//anon", executable=False),
        code(5, "//anon"),
        code(6, "/other"),
        EVENT.command(7, "next", execs=True),
    ]
    samples = dump(Recording([step + EVENT.sample(1 + i) for i, step in enumerate(steps)]).as_pipe())
    states = [(sample["space"], sample["generation"]) for sample in samples]
    assert [len(list(same)) for _, same in itertools.groupby(states)] == [5, 1, 1]


def test_memory_does_not_grow_with_the_processes_that_have_exited(tmp_path):
    def cost(count):
        start = [code(1, f"/lib{i}", 0x1000 * (1 + i)) for i in range(20)]
        lives = [
            EVENT.fork(pid, pid, pid) + EVENT.sample(pid, pid=pid) + EVENT.exit(pid, pid, pid) + ROUND
            for pid in range(100, 100 + count)
        ]
        return measure(TEST_PROGRAMS / "dump_samples", Recording(start + lives).save(tmp_path)).megabytes

    assert cost(5000) < 1.5 * cost(500)


LAYOUTS = {
    "bfd": [],
    "bfd-shared-page": ["-Wl,-z,noseparate-code"],
    "bfd-two-code-segments": ["-Wl,--section-start=distant=0x200000"],
    "bfd-high-base": ["-Wl,-Ttext-segment=0x3000000"],
    "gold": ["-fuse-ld=gold"],
    "lld": ["-fuse-ld=lld"],
    "lld-large-pages": ["-fuse-ld=lld", "-Wl,-z,max-page-size=65536"],
    "lld-two-code-segments": ["-fuse-ld=lld", "-Wl,--section-start=distant=0x200000"],
    "mold": ["-fuse-ld=mold"],
    "mold-shared-page": ["-fuse-ld=mold", "-Wl,-z,noseparate-code"],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_load_address_is_right_for_each_linker(layout, tmp_path):
    binary = library(tmp_path / "lib.so", *LAYOUTS[layout])
    addresses = {name: binary.address(name) for name in ("leaf", "distant_leaf")}
    samples = [EVENT.sample(2, BIAS + address) for address in addresses.values()]
    for with_data in (True, False):
        frames = innermost(tmp_path, binary.load(1, with_data=with_data), *samples)
        assert {frame["symbol"]: int(frame["offset"], 16) for frame in frames} == addresses


@pytest.mark.parametrize("shift", [0, 0x1000, -0x1000])
def test_a_library_takes_the_place_of_one_that_was_closed(shift, plain_library, tmp_path):
    second = library(tmp_path / "second.so", "-fuse-ld=lld", "-Dleaf=other_leaf")
    records = [plain_library.load(1), EVENT.sample(2, BIAS + plain_library.address("leaf"))]
    records += [second.load(3, BIAS + shift), EVENT.sample(4, BIAS + shift + second.address("other_leaf"))]
    assert [frame["symbol"] for frame in innermost(tmp_path, *records)] == ["leaf", "other_leaf"]


def test_one_file_can_be_loaded_twice(plain_library, tmp_path):
    biases, leaf = (BIAS, BIAS + 0x100000), plain_library.address("leaf")
    records = [plain_library.load(1, bias) + EVENT.sample(2, bias + leaf) for bias in biases]
    assert [frame["offset"] for frame in innermost(tmp_path, *records)] == [hex(leaf)] * 2


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
@pytest.mark.parametrize("arch", ARCHITECTURES.values(), ids=str)
def test_a_file_without_section_headers_has_symbols_and_cfi(arch, hash_style, tmp_path):
    whole = library(tmp_path / "whole.so", f"-Wl,--hash-style={hash_style}", arch=arch)
    bare = Binary(tmp_path / "bare.so", arch)
    image = bytearray(whole.path.read_bytes())
    # e_shoff, then e_shnum and e_shstrndx
    for start, size in [(0x20, 4), (0x30, 4)] if image[4] == 1 else [(0x28, 8), (0x3C, 4)]:
        image[start : start + size] = bytes(size)
    bare.path.write_bytes(image)
    event = Event(register_mask=2**34 - 1)
    names = ["leaf", "distant_leaf", "caller"]
    pcs = [BIAS + whole.address(name) for name in names]
    samples = [event.sample(2, abi=image[4], registers=dict.fromkeys(range(34), pc)) for pc in pcs]
    path = Recording([whole.load(1, name=str(bare.path)), *samples], [event]).save(tmp_path)

    assert [line["frames"][0]["symbol"] for line in unwind(path)] == names
    if arch.name == "arm":  # its tables are EHABI
        return
    address, size = dump(path)[0]["modules"][0]["eh_frame"]
    assert address - BIAS == whole.section(".eh_frame")[0] and size >= whole.section(".eh_frame")[1]


def test_each_process_has_its_own_architecture(plain_library, tmp_path):
    narrow = library(tmp_path / "narrow.so", arch=ARCHITECTURES["i386"])
    records = [plain_library.load(1), narrow.load(1, pid=8), EVENT.sample(2), EVENT.sample(3, pid=8, abi=1)]
    without_files = [EVENT.sample(4, pid=9, abi=1), EVENT.sample(5, pid=10)]
    lines = unwind(Recording(records + without_files).save(tmp_path))
    assert [line["arch"] for line in lines] == ["x86_64", "i386", "i386", "x86_64"]


def test_an_arm64_recording_has_its_registers_and_vector_length():
    event = Event(register_mask=2**33 - 1 | 1 << 46)
    records = [event.sample(1, registers={31: STACK_ADDRESS, 32: 0x1234, 46: 4})]
    (sample,) = dump(Recording(records, [event], "aarch64").as_pipe())
    others = {f"x{number}": 0x100 + number for number in range(31)}
    assert (sample["arch"], sample["registers"]) == (
        "aarch64",
        {**others, "sp": STACK_ADDRESS, "pc": 0x1234, "vg": 4},
    )


def test_32_bit_code_under_an_arm64_kernel_is_not_taken_for_i386():
    (sample,) = dump(Recording([EVENT.sample(1, abi=1)], machine="aarch64").as_pipe())
    assert sample["arch"] is None


def test_an_architecture_that_we_lack_gets_one_message_and_spares_the_rest(plain_library, tmp_path):
    foreign = shutil.copy(plain_library.path, tmp_path / "foreign.so")
    with open(foreign, "r+b") as file:
        file.seek(18)
        file.write((43).to_bytes(2, "little"))  # EM_SPARCV9
    records = [plain_library.load(1), *(plain_library.load(1, name=str(foreign), pid=pid) for pid in (8, 9))]
    records += [EVENT.sample(2, BIAS + plain_library.address("leaf"), pid=pid) for pid in (8, 9, 7, 8)]
    path = save(tmp_path, Recording(records).as_file())

    assert unwindiff("unwind", path).stderr.count("not a supported architecture") == 1
    assert [line["stop"] == "unsupported" for line in unwind(path)] == [True, True, False, True]
    assert unwind(path)[2]["frames"][0]["symbol"] == "leaf"
