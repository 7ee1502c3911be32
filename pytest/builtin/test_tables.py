"""Every place and form in which a file may keep its CFI, and what happens when they are damaged."""

import lzma
import os
import struct
import subprocess
import zlib

import pytest

from builtin.assembly import (
    EH_FRAME,
    FUNCTION,
    HEADER,
    I386,
    SHF_COMPRESSED,
    X86_64,
    Cfi,
    elf_file,
    search_table,
)
from builtin.process import BASE, CALLER, MISSING, PC, STACK, Process

PUSHED_TWO = {8: b"\x0e\x18", 4: b"\x0e\x0c"}
BOTH_CLASSES = pytest.mark.parametrize("machine", [X86_64, I386], ids=["64", "32"])


def cfi(machine=X86_64, **options):
    return Cfi(machine, PUSHED_TWO[machine.word_size], **options)


def debug_frame(machine=X86_64, **options):
    return cfi(machine, is_debug_frame=True, **{"augmentation": "", **options}).assemble()


def unwind(folder, file, machine=X86_64):
    return Process(folder, machine, strict=True).map(file).unwind([0, 0, CALLER])


def assert_unwinds(folder, file, machine=X86_64):
    assert unwind(folder, file, machine).caller() == (CALLER, STACK + 3 * machine.word_size, "cfi")


SIGNED_FORMS = [0x08, 0x09, 0x0A, 0x0B, 0x0C]
ENCODINGS = [0, 1, 2, 3, 4, *SIGNED_FORMS, *(0x10 | form for form in SIGNED_FORMS), 0x23, 0x3B, 0x50, 0x9B]


@BOTH_CLASSES
@pytest.mark.parametrize("encoding", ENCODINGS, ids=hex)
def test_pointer_encodings(tmp_path, machine, encoding):
    assert_unwinds(tmp_path, elf_file(machine, cfi(machine, encoding=encoding).assemble()), machine)


EH_FORMS = [
    *({"augmentation": letters} for letters in ["", "eh", "z", "zPLR", "zLR", "zBR", "zGR", "zRX"]),
    *({"augmentation": "zPR", "personality_encoding": encoding} for encoding in [0, 1, 2, 0x3C]),
    {"version": 3},
    {"version": 4},
    {"length_size": 8},
    {"length_size": 8, "id_size": 8},
]


@BOTH_CLASSES
@pytest.mark.parametrize("options", EH_FORMS, ids=str)
def test_forms_of_eh_frame(tmp_path, machine, options):
    assert_unwinds(tmp_path, elf_file(machine, cfi(machine, **options).assemble()), machine)


DEBUG_FORMS = [{}, {"version": 3}, {"version": 4, "segment_size": 2}, {"length_size": 8, "id_size": 8}]


@BOTH_CLASSES
@pytest.mark.parametrize("options", DEBUG_FORMS, ids=str)
def test_forms_of_debug_frame(tmp_path, machine, options):
    sections = {".debug_frame": debug_frame(machine, **options)}
    assert_unwinds(tmp_path, elf_file(machine, sections=sections), machine)


def test_debug_frame_fills_the_gaps_of_eh_frame(tmp_path):
    only_root = Cfi(X86_64, None).assemble()
    assert_unwinds(tmp_path, elf_file(X86_64, only_root, sections={".debug_frame": debug_frame()}))


def zstd(contents):
    return subprocess.run(["zstd", "-c"], input=contents, capture_output=True, check=True).stdout


@BOTH_CLASSES
@pytest.mark.parametrize("kind, compress", [(1, zlib.compress), (2, zstd)], ids=["zlib", "zstd"])
def test_a_compressed_section(tmp_path, machine, kind, compress):
    contents = debug_frame(machine)
    stored = b"".join(map(machine.word, [kind, len(contents), 1])) + compress(contents)
    file = elf_file(machine, sections={".debug_frame": stored}, section_flags=SHF_COMPRESSED)
    assert_unwinds(tmp_path, file, machine)


def test_the_older_gnu_compression(tmp_path):
    stored = b"ZLIB" + struct.pack(">Q", len(debug_frame())) + zlib.compress(debug_frame())
    assert_unwinds(tmp_path, elf_file(sections={".zdebug_frame": stored}))


@pytest.mark.parametrize(
    "header, fault",
    [
        ((1, 1 << 40), "more than 256 MiB"),
        ((1, 5), "damaged"),
        ((2, 5), "damaged"),
        ((9, 5), "type is unknown"),
    ],
)
def test_bad_compression_is_a_named_stop(tmp_path, header, fault):
    stored = struct.pack("<3Q", *header, 1) + zlib.compress(debug_frame())
    answer = unwind(tmp_path, elf_file(sections={".debug_frame": stored}, section_flags=SHF_COMPRESSED))
    assert answer.stop == "malformed-cfi" and fault in answer.detail


def test_gnu_debugdata(tmp_path):
    inner = elf_file(sections={".filler": bytes(3 << 20), ".debug_frame": debug_frame()})
    assert_unwinds(tmp_path, elf_file(sections={".gnu_debugdata": lzma.compress(inner, preset=0)}))


@pytest.mark.parametrize("place", ["", ".debug", "debug{folder}"])
def test_a_debug_link_is_followed_only_to_a_file_with_its_checksum(tmp_path, place):
    debug = elf_file(sections={".debug_frame": debug_frame()})
    file = elf_file(sections={".gnu_debuglink": b"x.dbg\0\0\0" + struct.pack("<I", zlib.crc32(debug))})
    path = tmp_path / place.format(folder=tmp_path) / "x.dbg"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(debug + b"\0")
    assert unwind(tmp_path, file).stop == "no-cfi"
    path.write_bytes(debug)
    assert_unwinds(tmp_path, file)


def test_a_build_id_is_followed_only_to_a_file_that_has_it(tmp_path):
    def note(identity):
        return {".note.gnu.build-id": struct.pack("<3I", 4, 4, 3) + b"GNU\0" + bytes.fromhex(identity)}

    path = tmp_path / "debug/.build-id/ab/cdef01.debug"
    path.parent.mkdir(parents=True)
    path.write_bytes(elf_file(sections={".debug_frame": debug_frame(), **note("abcdef02")}))
    assert unwind(tmp_path, elf_file(sections=note("abcdef01"))).stop == "no-cfi"
    path.write_bytes(elf_file(sections={".debug_frame": debug_frame(), **note("abcdef01")}))
    assert_unwinds(tmp_path, elf_file(sections=note("abcdef01")))


HEADERS = {
    "sound": lambda first, root: search_table([first, root]),
    "no_table": lambda first, root: struct.pack("<4Bi", 1, 0x1B, 0xFF, 0xFF, EH_FRAME - HEADER - 4),
    "empty": lambda first, root: search_table([]),
    "out_of_order": lambda first, root: search_table([root, first]),
    "entry_missing": lambda first, root: search_table([root]),
    "entry_repeated": lambda first, root: search_table([root, root]),
    "count_too_large": lambda first, root: search_table([first, root], count=1 << 30),
    "wrong_start": lambda first, root: search_table([(FUNCTION + 4, first[1]), root]),
    "wrong_fde": lambda first, root: search_table([(FUNCTION, root[1]), root]),
    "fde_outside": lambda first, root: search_table([(FUNCTION, 1 << 30), root]),
}


@pytest.mark.parametrize("has_section_headers", [True, False])
@pytest.mark.parametrize("name", HEADERS)
def test_the_entries_are_found_whatever_the_search_table_says(tmp_path, name, has_section_headers):
    section = cfi()
    contents = section.assemble()
    header = HEADERS[name](*section.fde_addresses)
    assert_unwinds(tmp_path, elf_file(X86_64, contents, header, has_section_headers=has_section_headers))


def test_an_address_between_two_fdes_has_no_cfi(tmp_path):
    section = cfi()
    file = elf_file(X86_64, section.assemble(), search_table(section.fde_addresses))
    assert (
        Process(tmp_path, X86_64, strict=True).map(file).unwind([0, 0, CALLER], PC + 0x400).stop == "no-cfi"
    )


@pytest.mark.parametrize(
    "options, fault",
    [({"version": 2}, "version is not 1, 3 or 4"), ({"augmentation": "Q"}, "unknown augmentation")],
)
def test_a_malformed_cie_is_a_named_stop(tmp_path, options, fault):
    answer = unwind(tmp_path, elf_file(X86_64, cfi(**options).assemble()))
    assert answer.stop == "malformed-cfi" and fault in answer.detail


def test_an_fde_whose_cie_is_outside_the_section_is_a_named_stop(tmp_path):
    section = cfi()
    contents = bytearray(section.assemble())
    struct.pack_into("<I", contents, len(section.cie()) + 4, 0x1000)
    place = f"file1: .eh_frame+{len(section.cie()) + 8:#x}"
    detail = unwind(tmp_path, elf_file(X86_64, contents)).detail
    assert detail == f"{place}: the FDE points at a CIE outside the section"


@pytest.mark.parametrize(
    "file, fault",
    [
        (b"", "ends too early"),
        (b"#!/bin/sh\n" * 9, "not an ELF file"),
        (elf_file()[:80], "program headers lie outside"),
        (elf_file(I386), "another architecture"),
    ],
    ids=["empty", "script", "cut", "foreign"],
)
def test_a_malformed_file_is_a_named_stop(tmp_path, file, fault):
    answer = unwind(tmp_path, file)
    assert answer.stop == "malformed-elf" and fault in answer.detail


def test_a_file_that_cannot_be_read_is_missing(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for name in ["absent", "fifo", "."]:
        assert unwind(tmp_path, tmp_path / name).stop == "missing-module"


def test_a_new_mapping_replaces_the_rules_of_the_old_one(tmp_path):
    process = Process(tmp_path, X86_64)
    words = [CALLER, 0, CALLER]
    process.map(elf_file(X86_64, cfi().assemble())).sample(words)
    process.map(elf_file(X86_64, Cfi().assemble())).sample(words)
    process.say("unmap", CALLER - 16, CALLER + 16)
    process.sample(words)
    process.map(kind=MISSING, start=BASE).sample(words)
    old, new, cut, missing = process.answers()
    assert (old.caller()[1], new.caller()[1]) == (STACK + 24, STACK + 8)
    assert (cut.stop, missing.stop) == ("not-code", "missing-module")


def test_answers_do_not_change_when_the_cache_overflows(tmp_path):
    rows = b"".join(b"\x41\x0e" + bytes([8 + 8 * (index % 4)]) for index in range(1, 600))
    process = Process(tmp_path, X86_64, cache_limit=30000).map(elf_file(X86_64, Cfi(X86_64, rows).assemble()))
    for index in range(600):
        process.sample([CALLER] * 4, PC + index)
    assert [answer.caller()[1] for answer in process.answers()] == [
        STACK + 8 + 8 * (i % 4) for i in range(600)
    ]
